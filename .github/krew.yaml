# A template: the release workflow fills it, and attaches the result to the release as nodeturn.yaml.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: nodeturn
spec:
  version: ${TAG}
  homepage: ${REPOSITORY_URL}
  shortDescription: Upgrade nodes, each in its turn
  description: |
    Takes nodes through an upgrade from the Plan files of system-upgrade-controller,
    with nothing installed in the cluster. It shows a preview first, and stops at
    the first node whose upgrade harms the workloads.
  platforms:
