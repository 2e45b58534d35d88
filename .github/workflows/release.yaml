name: release
on:
  push:
    tags: ['v*']
permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl, platform: linux/amd64}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, platform: linux/arm64}
          - {runner: macos-15, target: x86_64-apple-darwin, platform: darwin/amd64}
          - {runner: macos-15, target: aarch64-apple-darwin, platform: darwin/arm64}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the crate's version
        run: grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install --yes musl-tools
          echo TARGET_CC=musl-gcc >>"$GITHUB_ENV"
      - run: |
          rustup toolchain install stable --profile minimal --target "$TARGET"
          cargo +stable build --locked --release --target "$TARGET"
          mkdir -p "binaries/$PLATFORM"
          cp "target/$TARGET/release/nodeturn" "binaries/$PLATFORM/"
      - uses: actions/upload-artifact@v4
        with: {name: '${{ matrix.target }}', path: binaries}

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {path: binaries, merge-multiple: true}
      - run: .github/assemble "$GITHUB_REF_NAME" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - uses: docker/setup-buildx-action@v3
      - name: Build and push the image
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          echo "$GH_TOKEN" | docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
          docker buildx build --push --platform linux/amd64,linux/arm64 --build-context binaries=binaries/linux \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag "$image:$GITHUB_REF_NAME" .
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
