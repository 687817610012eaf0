#!/bin/bash
# Runs a command as the root of a make-believe machine, where a kubelet can change nothing of the real one.
#
#   tests/support/fleet/enclosure.sh COMMAND...
#
# The command has new namespaces of every kind, loopback alone, and no variable but PATH. Its ids are nobody's
# outside, which keeps it from the kernel's settings. The machine's files are read-only, with empty /run, /var/lib
# and /var/log. Its cgroups are beneath new ones under the caller's, and go when it ends.
set -euo pipefail
self=$(readlink -f "$0")
first_id=1500000000
# The enclosure's own 65,536, and as many for each of 16 pods.
id_count=$((17 * 65536))

# Prints the controller and the caller's folder for each hierarchy that a kubelet uses.
own_cgroups() {
  local controllers path
  while IFS=: read -r _ controllers path; do
    [[ -z $controllers || $controllers == name=* ]] || echo "$controllers /sys/fs/cgroup/$controllers${path%/}"
  done </proc/self/cgroup
}

remove_cgroups() {
  local folder
  for folder in "${cgroups[@]}"; do
    # The last processes take a moment to die.
    for _ in {1..50}; do
      find "$folder" -depth -type d -delete 2>/dev/null && continue 2
      sleep 0.2
    done
    echo "could not remove $folder" >&2
  done
}

lend_cgroups() {
  local controllers parent name=bulkhead-node-$$
  if ((EUID != 0)) || [[ ! -d /sys/fs/cgroup/memory ]]; then
    echo "this needs root, and a machine with cgroup v1" >&2
    exit 2
  fi
  cgroups=()
  trap remove_cgroups EXIT
  while read -r controllers parent; do
    mkdir "$parent/$name"
    cgroups+=("$parent/$name")
    [[ $controllers != cpuset ]] || cp "$parent"/cpuset.{cpus,mems} "$parent/$name"
    chown "$first_id:$first_id" "$parent/$name"{,/cgroup.procs,/tasks}
  done < <(own_cgroups)
  env --ignore-environment "PATH=$PATH" setpriv --pdeathsig KILL \
    unshare --mount --pid --fork --kill-child --mount-proc "$self" --give-up-root "$name" "$@"
}

# What is made read-only here stays so, as the kernel locks the mounts that a user namespace inherits.
give_up_root() {
  local parent target holder
  while read -r _ parent; do echo 0 >"$parent/$1/cgroup.procs"; done < <(own_cgroups)
  umount --recursive /sys/fs/cgroup
  findmnt --list --noheadings --output TARGET --types noproc,sysfs,devpts | while read -r target; do
    mount --options remount,bind,ro "$target"
  done
  unshare --user sleep infinity &
  holder=$!
  while [[ /proc/$holder/ns/user -ef /proc/self/ns/user ]]; do sleep 0.05; done
  echo "0 $first_id $id_count" | tee "/proc/$holder/uid_map" >"/proc/$holder/gid_map"
  # Not by exec: a change of user would cancel the signal that ends all this with the caller.
  nsenter --user --target "$holder" unshare --mount --net --ipc --uts --cgroup --pid --fork --mount-proc \
    "$self" --furnish "${@:2}"
}

furnish() {
  local folder controllers
  mount --types sysfs sysfs /sys
  for folder in /run /var/lib /var/log /dev/shm /sys/fs/cgroup; do
    mount --types tmpfs --options mode=755 tmpfs "$folder"
  done
  while read -r controllers folder; do
    mount --mkdir --types cgroup --options "$controllers" cgroup "$folder"
  done < <(own_cgroups)
  mount --make-rshared /
  hostname node
  ip link set lo up
  mkdir /run/home
  mkdir --mode 1777 /run/tmp
  cd /run/home
  HOME=/run/home TMPDIR=/run/tmp exec "$@"
}

case $1 in
  --give-up-root) give_up_root "${@:2}" ;;
  --furnish) furnish "${@:2}" ;;
  *) lend_cgroups "$@" ;;
esac
