# Installs pending package updates on Debian, Ubuntu, the Red Hat family and SUSE. It does not reboot;
# follow it with reboot.yaml after a kernel update.
# The version only names the round: change it, or pass --to, to patch every node again.
apiVersion: v1
kind: Secret
metadata:
  name: os-packages
  namespace: system-upgrade
stringData:
  upgrade.sh: |
    set -eu
    if command -v apt-get >/dev/null; then
      export DEBIAN_FRONTEND=noninteractive
      apt-get -o DPkg::Lock::Timeout=300 update
      apt-get -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold --with-new-pkgs --yes upgrade
    elif command -v dnf >/dev/null; then
      dnf --assumeyes upgrade
    elif command -v zypper >/dev/null; then
      zypper --non-interactive update
    else
      echo "no apt-get, dnf or zypper on $SYSTEM_UPGRADE_NODE_NAME" >&2
      exit 1
    fi
---
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  name: os-packages
  namespace: system-upgrade
  annotations:
    nodeturn/canary: "1"
    nodeturn/concurrency: 25%
spec:
  version: round-1
  concurrency: 1
  nodeSelector:
    matchLabels:
      kubernetes.io/os: linux
  tolerations:
    - operator: Exists
  secrets:
    - name: os-packages
      path: /host/run/system-upgrade/os-packages
  jobActiveDeadlineSecs: 1800
  drain:
    timeout: 10m
  upgrade:
    image: busybox:1.37
    command: [chroot, /host]
    args: [sh, /run/system-upgrade/os-packages/upgrade.sh]
