# Upgrades a kubeadm cluster whose nodes have Kubernetes' own apt or dnf packages.
# Give the version with --to, at most one minor above the cluster's.
# Each server first saves etcd to /var/backups/nodeturn. A worker that the upgrade harms is rolled back, and one whose
# new kubelet is not healthy within two minutes (--var GUARD_SECONDS=120) puts the old one back by itself.
# kubeadm writes the control plane's manifests anew. If you patch them, pass --var KUBEADM_ARGS=--patches=DIR.
#
# Run for real, on Debian 12 with apt and systemd: 1.33.4 to 1.34.3 with one server and with three, each with its backup;
# the restore of a single server; the guard, also across a reboot; the undo.
# Not run: dnf, Kubernetes' own repository and images, a change of etcd's version, and the restore of several servers.
apiVersion: v1
kind: Secret
metadata:
  name: kubeadm
  namespace: system-upgrade
stringData:
  host.sh: |
    #!/bin/sh
    # Runs on the host. $1 is `prepare`, `upgrade`, `undo`, `guard` or `restore`.
    # shellcheck source=common.sh disable=SC2034
    . "${0%/*}/common.sh"
    export DEBIAN_FRONTEND=noninteractive
    arguments="${KUBEADM_ARGS:-}"
    patience="${GUARD_SECONDS:-120}"
    unit=kubelet
    etcd=$root/etc/kubernetes/manifests/etcd.yaml

    is_server() { [ -e "$root/etc/kubernetes/manifests/kube-apiserver.yaml" ]; }
    has_kubeadm() { [ "$(kubeadm version -o short)" = "$version" ]; }
    installed() { kubelet --version | cut -d ' ' -f 2; }
    ask_as_node() { kubectl --kubeconfig /etc/kubernetes/kubelet.conf --request-timeout 5s "$@"; }
    ask_as_admin() { kubectl --kubeconfig /etc/kubernetes/admin.conf "$@"; }
    etcd_flag() { sed -n "s/^ *- --$1=//p" "$etcd"; }

    kubelet_settings() {
      # kubeadm takes that flag out of its own file.
      sed 's/--pod-infra-container-image//' "$root/var/lib/kubelet/kubeadm-flags.env" || true
      cat "$root/var/lib/kubelet/config.yaml" "$root/etc/default/kubelet" "$root/etc/sysconfig/kubelet" || true
      systemctl cat kubelet || true
    }

    # With the etcdctl of etcd's own container, which writes to the host through its working folder.
    save_datastore() {
      urls=$(etcd_flag advertise-client-urls)
      authority=$(etcd_flag trusted-ca-file)
      client=${authority%/*}/healthcheck-client
      # shellcheck disable=SC2062 # As an argument of its own, the pattern would be found in grep's command line.
      pid=$(grep -lszxF "-e--advertise-client-urls=$urls" "$root"/proc/[0-9]*/cmdline | awk -F / '{ print $(NF - 1); exit }')
      [ -n "$pid" ] || fail "etcd does not run on this server, so it cannot be saved. Mend it first."
      nsenter -t "$pid" -m -r --wd="$1" etcdctl --endpoints "${urls%%,*}" --cacert "$authority" \
        --cert "$client.crt" --key "$client.key" snapshot save etcd.db
      verify_snapshot "$1/etcd.db"
      tar -C "$root/" --exclude etc/kubernetes/tmp -cf "$1/kubernetes.tar" etc/kubernetes
    }

    # From the installed files, since a repository may no longer have that version.
    repack() {
      mkdir -p "$2/DEBIAN"
      files=$(dpkg-query --listfiles "$1")
      echo "$files" | while read -r file; do
        if [ -f "$root$file" ]; then (cd "$root/" && cp -a --parents ".$file" "$2"); fi
      done
      dpkg-query --status "$1" | sed -E '/^(Status|Config-Version|Conffiles):/d; /^ \/[^ ]* [0-9a-z]+( [a-z-]+)?$/d' >"$2/DEBIAN/control"
      for part in preinst postinst prerm postrm md5sums; do
        cp -p "$root/var/lib/dpkg/info/$1.$part" "$2/DEBIAN/$part" 2>/dev/null || true
      done
      # dpkg would take an edited configuration file for the package's own, and overwrite it at the next upgrade.
      dpkg-query --status "$1" | grep '^ /' | while read -r file sum _; do
        if echo "$sum  $2$file" | md5sum --check --status 2>/dev/null; then echo "$file" >>"$2/DEBIAN/conffiles"; else rm -f "$2$file"; fi
      done
      dpkg-deb -Znone --build "$2" "$2.deb" >/dev/null
      rm -r "$2"
    }

    keep() {
      if command -v apt-get >/dev/null; then
        repack kubelet "$1/kubelet"
        for name in kubeadm kubectl; do
          if dpkg-query --status "$name" 2>/dev/null | grep -q '^Status:.* installed'; then repack "$name" "$1/$name"; fi
        done
      else
        point_at_minor "$(installed)"
        rpm --query --all kubeadm kubelet kubectl | xargs dnf download "$(unhold)" --destdir "$1"
      fi
      cp -p "$root"/var/lib/kubelet/*.yaml "$root/var/lib/kubelet/kubeadm-flags.env" "$1"
    }

    put_back() {
      if command -v apt-get >/dev/null; then
        dpkg --force-confold --install "$1"/*.deb
        for file in "$1"/*.deb; do apt-mark hold "$(basename "$file" .deb)"; done
      else
        rpm --upgrade --oldpackage --replacepkgs "$1"/*.rpm
      fi
      cp -p "$1"/*.yaml "$1/kubeadm-flags.env" "$root/var/lib/kubelet"
      point_at_minor "$(recalled from)"
    }

    # Each minor has a repository of its own.
    point_at_minor() {
      grep -rls '/core:/stable:/v' "$root/etc/apt/sources.list" "$root/etc/apt/sources.list.d" "$root/etc/yum.repos.d" |
        while read -r file; do sed -i "s#/core:/stable:/v[0-9.]*#/core:/stable:/${1%.*}#" "$file"; done
    }

    fingerprints() { gpg --homedir "$work" --show-keys --with-colons "$1" 2>/dev/null | grep '^fpr:'; }

    # Kubernetes prolongs its key every few years. Only a copy of that same key is replaced, so nobody new is trusted.
    renew_key() {
      url=$(grep -rhso '^[^#]*/core:/stable:/v[^ ]*' "$root/etc/apt/sources.list" "$root/etc/apt/sources.list.d" | head -n 1)
      url=${url##* }
      /usr/lib/apt/apt-helper download-file "${url%/}/Release.key" "$work/key.asc" || return 1
      new=$(fingerprints "$work/key.asc") && gpg --homedir "$work" --dearmor <"$work/key.asc" >"$work/key.gpg" || return 1
      for file in "$root"/etc/apt/keyrings/* "$root"/etc/apt/trusted.gpg.d/* "$root"/usr/share/keyrings/*; do
        [ "$(fingerprints "$file")" = "$new" ] || continue
        case "$file" in *.asc) cp "$work/key.asc" "$file" ;; *) cp "$work/key.gpg" "$file" ;; esac
      done
    }

    apt_update() { apt-get -o APT::Update::Error-Mode=any update; }

    # After that, apt refuses to download or install.
    dpkg_was_interrupted() {
      command -v apt-get >/dev/null || return 1
      [ -n "$(ls "$root/var/lib/dpkg/updates")" ] || dpkg --list | grep -q '^.[HUFWt]'
    }

    # The kubeadm that wrote the manifests would write the same again, so a flag that it leaves out was added by hand.
    check_manifests() {
      if ! kubeadm upgrade diff "$(kubeadm version -o short)" >"$work/diff"; then
        echo 'nodeturn: note kubeadm upgrade diff failed, so flags that were added to the manifests by hand may be lost' >&3
        return
      fi
      cat "$work/diff"
      case "$arguments" in *--patches* | *--config*) return 0 ;; esac
      lost=$(awk -F '[ =]+' '$2 == "-" && $3 ~ /^--/ { if ($1 == "-") old[$3]; if ($1 == "+") new[$3] }
        END { for (flag in old) if (!(flag in new)) printf " %s", flag }' "$work/diff")
      [ -z "$lost" ] || fail "kubeadm would drop these flags from /etc/kubernetes/manifests:$lost." \
        "Add them to the ConfigMap kubeadm-config, or pass your patches with --var KUBEADM_ARGS=--patches=DIR."
    }

    unhold() {
      if dnf --version | grep -q dnf5; then echo --setopt=disable_excludes=kubernetes; else echo --disableexcludes=kubernetes; fi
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
          dnf install --assumeyes "$(unhold)" ${only:+"$only"} "$name-${version#v}"
        fi
      done
    }

    # The first server is the one that finds the cluster's configuration at another version.
    is_first_server() {
      is_server || return 1
      configuration=$(ask_as_admin --namespace kube-system get configmap kubeadm-config --output 'jsonpath={.data.ClusterConfiguration}') || exit 1
      ! echo "$configuration" | grep -qxF "kubernetesVersion: $version"
    }

    prepare() {
      work=$(mktemp -d)
      trap 'rm -rf "$work"' EXIT
      check_host
      if is_server; then
        has_kubeadm || check_manifests
        back_up "$(if [ -e "$etcd" ]; then echo "$root$(etcd_flag data-dir)"; fi)"
      elif command -v kubectl >/dev/null; then
        # The guard will have to ask the same.
        ask_as_node get node "$SYSTEM_UPGRADE_NODE_NAME" >/dev/null
      fi
      keep_way_back
      if has_kubeadm && same "$(installed)" "$version"; then return; fi
      point_at_minor "$version"
      if command -v apt-get >/dev/null && ! apt_update; then
        renew_key || true
        apt_update || fail "apt cannot read a repository. If its key has expired or changed," \
          "put the repository's Release.key into the file that its source names as signed-by."
      fi
      dpkg_was_interrupted || packages download kubeadm kubelet kubectl
    }

    # kubeadm runs here and not in `prepare`, so that a node on which it fails stays cordoned.
    install() {
      if dpkg_was_interrupted; then
        # What dpkg cannot finish alone, apt installs again.
        dpkg --force-confold --configure --pending || true
        apt-get install --yes --fix-broken --no-remove -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold
      fi
      has_kubeadm || packages install kubeadm
      if is_first_server; then set -- apply --yes "$version"; else set -- node; fi
      # shellcheck disable=SC2086 # There may be several arguments, or none.
      kubeadm upgrade "$@" $arguments
      same "$(installed)" "$version" || packages install kubectl kubelet
      systemctl daemon-reload
      systemctl restart kubelet
    }

    case "$1" in
      upgrade) guarded install ;;
      prepare | undo | guard | restore) "$1" ;;
    esac
  common.sh: |
    #!/bin/sh
    # shellcheck disable=SC2154 # The recipe sets them.
    # What the Kubernetes recipes share: host checks, a server's backup, and a worker's way back. Each step can be repeated.
    # A recipe sets $unit and $patience, and has the functions is_server, installed, kubelet_settings, ask_as_node,
    # ask_as_admin, save_datastore, keep and put_back. Descriptor 3 is the termination message.
    set -eu
    export LC_ALL=C PATH="$PATH:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    # Only tests set this.
    root="${TEST_ROOT:-}"
    # The way back. `from` and `to` name its versions, and `changed` says that the host no longer is as in `files`.
    kept=$root/var/lib/nodeturn
    backups=$root/var/backups/nodeturn
    guard=$root/etc/systemd/system/nodeturn-guard
    version="${SYSTEM_UPGRADE_PLAN_LATEST_VERSION:-$(cat "$kept/to")}"

    fail() {
      echo "$*" >&2
      exit 1
    }

    note() { echo "nodeturn: note $*" >&3; }
    recalled() { cat "$kept/$1" 2>/dev/null || true; }

    # A tag has `-` for `+`, and the kubelet of a release candidate may not say that it is one.
    plain() { sed 's/+/-/g; s/-rc[0-9.]*//g'; }
    same() { [ "$(echo "$1" | plain)" = "$(echo "$2" | plain)" ]; }
    has_changed() { same "$(recalled to)" "$version" && { [ -e "$kept/changed" ] || same "$(installed)" "$version"; }; }

    # The guard takes it too, so it never fires in the middle of an install.
    lock() {
      exec 9>"$root/run/nodeturn.lock"
      flock "$@" 9
    }

    need_megabytes() {
      free=$(df -Pm "$1" | awk 'NR == 2 { print $4 }')
      [ "$free" -ge "$2" ] || fail "$1 has $free MB free, and the upgrade needs $2. Make room there."
    }

    check_host() {
      case "$patience" in *[!0-9]* | 0?*) fail "GUARD_SECONDS is $patience. Give it as a number of seconds, such as 300." ;; esac
      need_megabytes "$root/var/lib" 500
      minor=$(echo "$version" | cut -d . -f 2)
      settings=$(kubelet_settings 2>/dev/null | sed 's/#.*//')
      if [ "$minor" -ge 35 ] && [ ! -e "$root/sys/fs/cgroup/cgroup.controllers" ]; then
        echo "$settings" | grep -qiE 'fail-?cgroupv1(=|: *)false' ||
          fail "This host has cgroup v1, on which the kubelet of $version does not start. Boot it with cgroup v2."
      fi
      for removed in 27:container-runtime 31:keep-terminated-pod-volumes 31:iptables-drop-bit 31:iptables-masquerade-bit \
        34:cloud-config 35:pod-infra-container-image; do
        if [ "$minor" -ge "${removed%:*}" ] && echo "$settings" | grep -qE -e "(--|[\"' =[])${removed#*:}([=\"' ]|\$)"; then
          fail "The kubelet of $version no longer has the flag --${removed#*:}, and would not start. Take it out of its settings."
        fi
      done
    }

    # A snapshot of etcd ends in the SHA-256 of all before it.
    verify_snapshot() {
      size=$(wc -c <"$1") || size=0
      if [ "$size" -lt 512 ] ||
        [ "$(head -c $((size - 32)) "$1" | sha256sum | cut -c 1-64)" != "$(tail -c 32 "$1" | od -An -v -tx1 | tr -d ' \n')" ]; then
        fail "The snapshot of etcd is missing or does not verify, so nothing was upgraded. See etcd's log."
      fi
    }

    # $1 is the datastore's file or folder. It is empty if that is not on this host.
    back_up() {
      if [ -z "$1" ] || [ "${BACKUP:-on}" = off ]; then
        note 'no backup was made: the datastore is not on this server, or BACKUP is off'
        return
      fi
      backup=$backups/before-$version
      if has_changed; then
        # What was saved before this server changed is the one to keep.
        [ -d "$backup" ] || backup=$backups/during-$version
        [ -d "$backup" ] || make_backup "$1"
      else
        versions=$(ask_as_admin get nodes --output 'jsonpath={..kubeletVersion}')
        if echo " $versions " | plain | grep -qF " $(echo "$version" | plain) "; then backup=$backups/during-$version; fi
        make_backup "$1"
      fi
      note "the backup is in $backup; docs/recovering.md says how to restore it"
    }

    make_backup() (
      umask 077
      trap 'rm -rf "$backups/.new"' EXIT
      rm -rf "$backups/.new"
      mkdir -p "$backups/.new"
      need_megabytes "$backups" $(($(du -sm "$1" | cut -f 1) + 500))
      save_datastore "$backups/.new"
      sync
      rm -rf "$backup"
      mv "$backups/.new" "$backup"
      # shellcheck disable=SC2012 # The names are our own.
      ls -dt "$backups"/before-v* "$backups"/during-v* 2>/dev/null | tail -n +4 | xargs rm -rf
    )

    keep_way_back() (
      lock
      [ ! -e "$kept/armed" ] || has_changed || fail "The guard of an earlier upgrade has not decided yet. Try again in a few minutes."
      [ -e "$kept/armed" ] || rm -f "$kept/fired"
      if has_changed || same "$(installed)" "$version"; then exit; fi
      trap 'rm -rf "$kept.new"' EXIT
      rm -rf "$kept.new"
      mkdir -p "$kept.new/files" "$kept.new/scripts"
      chmod 700 "$kept.new"
      keep "$kept.new/files"
      installed >"$kept.new/from"
      echo "$version" >"$kept.new/to"
      echo "$SYSTEM_UPGRADE_NODE_NAME" >"$kept.new/node"
      cp "${0%/*}"/*.sh "$kept.new/scripts"
      # An agent's own way to the servers may die with it.
      ask_as_node get endpoints kubernetes --namespace default \
        --output 'jsonpath={.subsets[0].ports[0].port} {.subsets[0].addresses[*].ip}' >"$kept.new/servers" 2>/dev/null || true
      sync
      rm -rf "$kept"
      mv "$kept.new" "$kept"
    )

    # The same steps for the guard, for `undo`, and for whoever restores a server.
    restore() {
      put_back "$kept/files" 3>&- 9>&-
      # An older kubelet can refuse a newer one's checkpoints.
      rm -f "$root"/var/lib/kubelet/*_state
      rm -f "$kept/changed"
      systemctl daemon-reload
      systemctl restart --no-block "$unit"
    }

    arm() {
      printf '[Service]\nType=oneshot\nExecStart=/bin/sh %s/scripts/host.sh guard\n' "$kept" >"$guard.service"
      printf '[Timer]\nOnActiveSec=1\nOnUnitInactiveSec=2\nAccuracySec=1\n[Install]\nWantedBy=timers.target\n' >"$guard.timer"
      touch "$kept/armed"
      rm -f "$root"/run/nodeturn.clock "$root"/run/nodeturn.seen
      systemctl daemon-reload
      systemctl enable --quiet --now nodeturn-guard.timer
      sync
    }

    disarm() {
      if [ -e "$guard.timer" ]; then systemctl disable --quiet --now nodeturn-guard.timer; fi
      rm -f "$guard.timer" "$guard.service" "$kept/armed"
      systemctl daemon-reload
    }

    # Such as `v1.34.3 True 2026-03-01T06:00:00.000000Z`: the node's version, whether it is Ready, and its last heartbeat.
    node_status() {
      ask_as_node "$@" get node "$(recalled node)" \
        --output 'jsonpath={..kubeletVersion} {.status.conditions[?(@.type=="Ready")].status} ' &&
        ask_as_node "$@" get lease "$(recalled node)" --namespace kube-node-lease --ignore-not-found \
          --output 'jsonpath={.spec.renewTime}'
    }

    status_from_any_server() {
      if status=$(node_status); then return; fi
      read -r port addresses <"$kept/servers" || true
      for address in $addresses; do
        case "$address" in *:*) address="[$address]" ;; esac
        if status=$(node_status --server "https://$address:$port"); then return; fi
      done
      return 1
    }

    # One process of the new version has been Ready for ten seconds, and has renewed its Lease in that time.
    is_healthy() {
      seen=$root/run/nodeturn.seen
      pid=$(systemctl show --property MainPID "$unit")
      # shellcheck disable=SC2086 # It has three words.
      set -- $status - - -
      if ! same "$1" "$version" || [ "$2" != True ] || [ "$pid" = MainPID=0 ]; then
        rm -f "$seen"
        return 1
      fi
      grep -qs "^$pid " "$seen" || echo "$pid $3 $now" >"$seen"
      read -r _ renewed since <"$seen"
      [ "$3" != "$renewed" ] && [ "$now" -ge $((since + 10)) ]
    }

    # The timer runs this every few seconds. Its clock is in /run, and so starts anew at each boot.
    guard() {
      lock -n || return 0
      clock=$root/run/nodeturn.clock
      now=$(cut -d . -f 1 "$root/proc/uptime")
      if [ -e "$kept/armed" ] && [ ! -e "$kept/fired" ]; then
        # Neither a server that is away nor a slow boot is the new version's fault.
        if ! status_from_any_server 2>/dev/null || systemctl list-jobs --no-legend "$unit.service" | grep -q waiting; then
          echo "$now" >"$clock"
          return
        fi
        [ -s "$clock" ] || echo "$now" >"$clock"
        if ! is_healthy; then
          # One that has just begun to look well gets the time to show it.
          if [ -e "$seen" ]; then patience=$((patience + 30)); fi
          [ "$now" -ge $(($(cat "$clock") + patience)) ] || return 0
          said=$(journalctl --quiet --lines 1 --output cat "_SYSTEMD_UNIT=$unit.service" | sed 's/^[A-Z][0-9]* [^]]*] //')
          {
            note "$unit $version was not healthy within ${patience}s, so the host has put $(recalled from) back"
            [ -z "$said" ] || note "$unit last said: $said"
          } 3>"$kept/fired"
          sync
        fi
      fi
      if [ -e "$kept/armed" ] && [ -e "$kept/fired" ]; then restore; fi
      disarm
    }

    # No retry of the Job may install what the guard has just taken off.
    fail_if_fired() {
      [ -e "$kept/fired" ] || return 0
      cat "$kept/fired" >&3
      fail "The guard on this host has undone the upgrade. See: journalctl -u $unit"
    }

    # Runs the command that installs the new version and restarts it. On a worker, it then waits for the guard's verdict.
    guarded() {
      (
        lock
        fail_if_fired
        if same "$(recalled to)" "$version"; then touch "$kept/changed"; fi
        if ! is_server && has_changed && systemctl cat "$unit" >/dev/null 2>&1; then
          arm
        elif ! is_server; then
          note "no guard was armed: systemd has no unit $unit, or the earlier version is not on this host"
        fi
        "$@" 3>&- 9>&-
      )
      while [ -e "$kept/armed" ]; do sleep 1; done
      fail_if_fired
    }

    undo() {
      lock
      if is_server; then fail "A server is never rolled back. docs/recovering.md says how to restore it."; fi
      same "$(recalled from) $(recalled to)" "$NODETURN_UNDO_TO $version" ||
        fail "This host has not kept the way from $version back to $NODETURN_UNDO_TO. Install that version by hand."
      if has_changed; then restore; fi
      disarm
      rm -f "$kept/fired"
    }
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
      - exec nsenter -t 1 -m -- sh /proc/self/fd/4/host.sh "$0" 3>/dev/termination-log 4</run/system-upgrade/secrets/kubeadm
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
    nodeturn/rollback-on-failure: "on"
    nodeturn/undo: |
      image: ${IMAGE:=busybox:1.37}
      command:
        - sh
        - -c
        - exec nsenter -t 1 -m -- sh /proc/self/fd/4/host.sh "$0" 3>/dev/termination-log 4</run/system-upgrade/secrets/kubeadm
      args: [undo]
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
      - exec nsenter -t 1 -m -- sh /proc/self/fd/4/host.sh "$0" 3>/dev/termination-log 4</run/system-upgrade/secrets/kubeadm
    args: [prepare]
    securityContext: {privileged: true}
  upgrade:
    image: ${IMAGE:=busybox:1.37}
    command: *on-host
    args: [upgrade]
