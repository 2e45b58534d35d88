# Upgrades a kubeadm cluster whose nodes have Kubernetes' own apt or dnf packages.
# Give the version with --to, at most one minor above the cluster's. Save a snapshot of etcd first.
#
# Run for real: the apt steps, with stand-in packages; `kubeadm upgrade node` and the new kubelet, on workers.
# Not run: `kubeadm upgrade apply`, any real control-plane node, dnf, and the restart through systemd.
apiVersion: v1
kind: Secret
metadata:
  name: kubeadm
  namespace: system-upgrade
stringData:
  host.sh: |
    #!/bin/sh
    # Runs on the host. $1 is `prepare` or `upgrade`. Each step can be repeated.
    set -eu
    export LC_ALL=C DEBIAN_FRONTEND=noninteractive PATH="$PATH:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    version=$SYSTEM_UPGRADE_PLAN_LATEST_VERSION
    # Only tests set this.
    root="${TEST_ROOT:-}"

    has_kubeadm() { [ "$(kubeadm version -o short)" = "$version" ]; }
    has_kubelet() { [ "$(kubelet --version)" = "Kubernetes $version" ]; }

    # Each minor has a repository of its own.
    point_at_minor() {
      grep -rls '/core:/stable:/v' "$root/etc/apt/sources.list" "$root/etc/apt/sources.list.d" "$root/etc/yum.repos.d" |
        while read -r file; do sed -i "s#/core:/stable:/v[0-9.]*#/core:/stable:/${version%.*}#" "$file"; done
    }

    # $1 is `download` or `install`, and the rest are packages. They are held, so that no other update moves them.
    packages() {
      action=$1
      shift
      for name; do
        if command -v apt-get >/dev/null; then
          only=$([ "$action" = install ] || echo --download-only)
          apt-get install --yes --allow-change-held-packages -o DPkg::Lock::Timeout=300 \
            -o Dpkg::Options::=--force-confold ${only:+"$only"} "$name=${version#v}-*"
          [ "$action" = download ] || apt-mark hold "$name"
        else
          only=$([ "$action" = install ] || echo --downloadonly)
          unhold=--disableexcludes=kubernetes
          if dnf --version | grep -q dnf5; then unhold=--setopt=disable_excludes=kubernetes; fi
          dnf install --assumeyes "$unhold" ${only:+"$only"} "$name-${version#v}"
        fi
      done
    }

    # The first server is the one that finds the cluster's configuration at another version.
    is_first_server() {
      [ -e "$root/etc/kubernetes/manifests/kube-apiserver.yaml" ] || return 1
      configuration=$(kubectl --kubeconfig /etc/kubernetes/admin.conf --namespace kube-system \
        get configmap kubeadm-config --output 'jsonpath={.data.ClusterConfiguration}') || exit 1
      ! echo "$configuration" | grep -qxF "kubernetesVersion: $version"
    }

    if [ "$1" = prepare ]; then
      if has_kubeadm && has_kubelet; then exit; fi
      point_at_minor
      if command -v apt-get >/dev/null; then apt-get -o APT::Update::Error-Mode=any update; fi
      packages download kubeadm kubelet kubectl
      exit
    fi

    # kubeadm runs here and not in `prepare`, so that a node on which it fails stays cordoned.
    has_kubeadm || packages install kubeadm
    if is_first_server; then kubeadm upgrade apply --yes "$version"; else kubeadm upgrade node; fi
    has_kubelet || packages install kubectl kubelet
    systemctl daemon-reload
    systemctl restart kubelet
---
# The control plane: `kubeadm upgrade apply` on the first server, `kubeadm upgrade node` on the others.
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  name: kubeadm-server
  namespace: system-upgrade
  annotations:
    nodeturn/expect: kubelet-version
spec:
  version: v1.34.3
  concurrency: 1
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      - {key: kubernetes.io/os, operator: In, values: [linux]}
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists}
  secrets:
    - name: kubeadm
  jobActiveDeadlineSecs: 1800
  drain:
    timeout: 10m
  prepare:
    image: ${IMAGE:=busybox:1.37}
    command: &on-host
      - sh
      - -c
      - exec nsenter -t 1 -m -- sh -c "$(cat /run/system-upgrade/secrets/kubeadm/host.sh)" host.sh "$0"
    args: [prepare]
    securityContext: {privileged: true}
  upgrade:
    image: ${IMAGE:=busybox:1.37}
    command: *on-host
    args: [upgrade]
---
# The workers. None starts before every server is at the version.
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  name: kubeadm-worker
  namespace: system-upgrade
  annotations:
    nodeturn/expect: kubelet-version
spec:
  version: v1.34.3
  concurrency: 1
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}
      - {key: kubernetes.io/os, operator: In, values: [linux]}
  secrets:
    - name: kubeadm
  jobActiveDeadlineSecs: 1800
  drain:
    timeout: 10m
  prepare:
    image: ${IMAGE:=busybox:1.37}
    command: &on-host
      - sh
      - -c
      - exec nsenter -t 1 -m -- sh -c "$(cat /run/system-upgrade/secrets/kubeadm/host.sh)" host.sh "$0"
    args: [prepare]
    securityContext: {privileged: true}
  upgrade:
    image: ${IMAGE:=busybox:1.37}
    command: *on-host
    args: [upgrade]
