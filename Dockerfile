FROM docker.io/library/rust:1.95-alpine AS build
RUN apk add --no-cache musl-dev
WORKDIR /src
COPY . .
RUN cargo install --locked --path . --root /out

# The release workflow replaces this stage with a folder of binaries: --build-context binaries=DIR.
FROM scratch AS binaries
ARG TARGETARCH
COPY --from=build /out/bin/nodeturn /$TARGETARCH/

# Hooks need `sh`, and channels and chats need root certificates.
FROM docker.io/library/alpine:3.22
ARG TARGETARCH
LABEL org.opencontainers.image.title=nodeturn org.opencontainers.image.licenses=Apache-2.0
COPY --from=binaries /$TARGETARCH/nodeturn /usr/local/bin/
COPY LICENSE /usr/share/licenses/nodeturn/
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/nodeturn"]
