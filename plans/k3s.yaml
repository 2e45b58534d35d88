# Upgrades k3s: the servers one at a time, then the agents two at a time.
# Set the version in both plans, or pass --to. Go up by one minor version at a time.
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  name: k3s-server
  namespace: system-upgrade
spec:
  version: v1.34.3+k3s1
  concurrency: 1
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists}
  # Servers are often tainted to keep workloads off them.
  tolerations:
    - {key: CriticalAddonsOnly, operator: Exists}
    - {key: node-role.kubernetes.io/control-plane, operator: Exists}
    - {key: node-role.kubernetes.io/etcd, operator: Exists}
  serviceAccountName: system-upgrade
  cordon: true
  upgrade:
    image: rancher/k3s-upgrade
---
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  name: k3s-agent
  namespace: system-upgrade
spec:
  version: v1.34.3+k3s1
  concurrency: 2
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}
  serviceAccountName: system-upgrade
  # Holds the agents back until every server is at the version.
  prepare:
    image: rancher/k3s-upgrade
    args: [prepare, k3s-server]
  drain:
    timeout: 10m
    skipWaitForDeleteTimeout: 60
  upgrade:
    image: rancher/k3s-upgrade
