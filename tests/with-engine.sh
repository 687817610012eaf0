#!/bin/bash
# Runs a command that starts test programs, with a container engine, and images made from this machine's own programs. Start
# it as root.
#
#   tests/with-engine.sh podman|docker COMMAND...
#
# The command starts in a copy of build/.
# The tests run as $PODMAN_USER, an ordinary user who is created if missing. For docker, $DOCKER_HOST names a
# local daemon that this user may use.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
engine=$1
user=${PODMAN_USER:-bulkhead-test}
id "$user" >/dev/null 2>&1 || useradd --no-create-home "$user"

scratch=$(mktemp -d -p /var/tmp)
as_user() {
  setpriv --reuid="$user" --regid="$(id -g "$user")" --clear-groups env -i -C / PATH=/usr/bin:/bin:/usr/sbin \
    HOME="$scratch" XDG_RUNTIME_DIR="$scratch/run" DOCKER_HOST="${DOCKER_HOST-}" "$client" "$@"
}
clean_up() {
  as_user rmi --force localhost/bulkhead-test-glibc localhost/bulkhead-test-musl >/dev/null || true
  # This ends the process that keeps podman's user namespace.
  [[ $engine != podman ]] || as_user system migrate || true
  rm -rf "$scratch"
}
client=$(command -v "$engine")
trap clean_up EXIT

# Copies the files, and the libraries that they need, to the same paths beneath the first argument.
copy_with_libraries() {
  local root=$1
  shift
  { printf '%s\n' "$@" && { ldd "$@" 2>/dev/null || true; } | grep -o '\s/[^ ]*' | tr -d ' \t'; } | sort -u |
    xargs cp --parents --dereference --target-directory="$root"
}

import_image() {
  tar --create --directory="$scratch/$1" . |
    as_user import --change 'ENV FROM_IMAGE=yes' - "localhost/bulkhead-test-$1" >/dev/null 2>"$scratch/log" ||
    { cat "$scratch/log" >&2 && false; }
}

make_glibc_image() {
  local root=$scratch/glibc library
  library=$(/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__))')
  mkdir -p "$root/etc"
  copy_with_libraries "$root" /bin/sh "$library"/lib-dynload/*.so \
    /usr/bin/{cat,chmod,cp,curl,env,false,getent,git,grep,head,id,ln,ls,mkdir,mv,python3,rm,sed,seq,setsid,sh,sleep,touch,true,tty}
  tar --create --exclude=test --exclude='config-*' --exclude=lib-dynload --directory=/ "${library#/}" |
    tar --extract --directory="$root"
  import_image glibc
}

# Its shell is static, so the image has no glibc to load.
make_musl_image() {
  local root=$scratch/musl
  mkdir -p "$root/bin"
  cp /bin/busybox "$root/bin/sh"
  cp --parents --dereference /lib/ld-musl-*.so.1 "$root"
  musl-gcc -o "$root/bin/fetch" tests/containers/musl_fetch.c
  import_image musl
}

mkdir -p "$scratch"/{run,.config/containers,build}
printf '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\n' >"$scratch/.config/containers/containers.conf"
printf '[storage]\ndriver = "overlay"\n' >"$scratch/.config/containers/storage.conf"
# The checkout may lie in a folder that is closed to the user.
cp -r build/libexec "$scratch/build"
find build -maxdepth 1 -type f -executable -exec cp --target-directory="$scratch/build" {} +
chown -R "$user:" "$scratch"
make_glibc_image
make_musl_image

export BULKHEAD_TEST_USER=$user BULKHEAD_TEST_ENGINE=$client BULKHEAD_TEST_ENGINE_HOME=$scratch
export BULKHEAD_TEST_DOCKER_HOST=${DOCKER_HOST-} BULKHEAD_TEST_PROGRAM=$scratch/build/bulkhead
cd "$scratch/build"
"${@:2}"
