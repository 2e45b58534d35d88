# Drains and reboots each node, one at a time, and waits until it is back with a new boot ID.
# The version only names the round: change it, or pass --to, to reboot every node again.
# To reboot only the nodes that ask for it, use reboot-if-required.yaml.
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  name: reboot
  namespace: system-upgrade
  annotations:
    nodeturn/expect: reboot
    nodeturn/workers-first: "on"
spec:
  version: round-1
  concurrency: 1
  nodeSelector:
    matchLabels:
      kubernetes.io/os: linux
  tolerations:
    - operator: Exists
  drain:
    timeout: 10m
  # The node serves for this long before the next one goes down.
  postCompleteDelay: 1m
  upgrade:
    image: busybox:1.37
    # systemd reboots a little later, so that the pod ends first and is not started again.
    command: [nsenter, -t, "1", -m, --]
    args: [systemd-run, --on-active=10, --timer-property=AccuracySec=1s, systemctl, reboot]
