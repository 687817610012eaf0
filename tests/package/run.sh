#!/bin/bash
# Checks what `cmake --install` and the Debian package make of a finished build, and the files in deploy/.
# Run it as root: it installs into a temporary folder and runs the demo there as nobody, with the checkout hidden.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
cd "$here/../.."
checkout=$(pwd -P)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
prefix="$scratch/a prefix" unpacked=$scratch/deb packages=${BULKHEAD_TEST_PACKAGES:-$scratch/package}
passed=0 failed=0

check() {
  local status
  set +e
  (set -e && "$@") >"$scratch/output" 2>&1
  status=$?
  set -e
  if ((status == 0)); then
    passed=$((passed + 1))
  else
    failed=$((failed + 1))
    echo "FAILED: $*"
    tail -n 30 "$scratch/output"
  fi
}

silent() {
  local said status=0
  said=$("$@" 2>&1) || status=$?
  echo "$said"
  [[ $status == 0 && -z $said ]]
}

# as_nobody PREFIX FOLDER COMMAND...: at home in FOLDER, with no network and no checkout.
as_nobody() {
  # shellcheck disable=SC2016
  unshare --mount --net sh -ec 'ip link set lo up; mount --types tmpfs tmpfs "$1"; cd "$2"; shift 2; exec "$@"' sh \
    "$checkout" "$2" setpriv --reuid=nobody --regid=nogroup --clear-groups \
    env -i HOME="$2" PATH="$1/bin:/usr/bin:/bin" PREFIX="$1" LANG=C.UTF-8 TERM=dumb "${@:3}"
}

runs_the_demo() {
  install --directory --owner=nobody "$2"
  as_nobody "$1" "$2" bulkhead demo
}

is_open_to_all_and_never_setuid() {
  silent find "$1" ! -type l \( ! -perm -o=r -o -perm /go=w,ug=s -o -perm -u=x ! -perm -o=x \)
}

has_every_helper() {
  diff <(ls build/libexec) <(ls "$1/lib/bulkhead/libexec")
}

man_page_is_clean_and_whole() {
  local page=$prefix/share/man/man1/bulkhead.1 command flag
  MANWIDTH=80 LC_ALL=C.UTF-8 man --warnings=w --local-file "$page" >"$scratch/page" 2>"$scratch/warnings"
  silent cat "$scratch/warnings"
  for command in $(build/bulkhead --help-all | sed -n 's/^  \([a-z-]*\)   *[A-Z].*/\1/p'); do
    grep -E "^   bulkhead $command( |$)" "$scratch/page"
    for flag in $(build/bulkhead "$command" --help-all | grep -oE '^ +--[a-z-]+'); do
      grep -qE -- "$flag( |$)" "$scratch/page"
    done
  done
}

# completes SHELL LINE WANTED [UNWANTED]: Tab at the end of the line offers the one word and not the other.
completes() {
  as_nobody "$prefix" "$scratch/home" "$1" "$scratch/complete.$1" "$2" | tee "$scratch/offers"
  grep -qE -- "(^|[ =])$3(/|\s|$)" "$scratch/offers"
  [[ -z ${4-} ]] || ! grep -qF -- "$4" "$scratch/offers"
}

check_completions() {
  local shell
  cp "$here"/complete.* "$scratch"
  mkdir "$scratch/home/shop" "$scratch/home/shed"
  touch "$scratch/home/shop.yml" "$scratch/home/two words.yml"
  chmod -R a+rX "$scratch"/complete.* "$scratch/home"
  for shell in bash zsh fish; do
    check completes $shell 'bulkhead re' reexecute run
    check completes $shell 'bulkhead --json gc --un' --unpromoted --unblock
    check completes $shell 'bulkhead run --agent c' claude-code opencode
    check completes $shell 'bulkhead run --dirty=i' ignore
    check completes $shell 'bulkhead run --repo sh' shed shop.yml
    check completes $shell 'bulkhead validate sh' shop.yml
    check completes $shell 'bulkhead status ' 'demo-[0-9a-f]+' shop
    check completes $shell 'bulkhead verify ' 'demo-[0-9a-f]+' shop.yml
    check completes $shell 'bulkhead exec --work . -- bulkh' bulkhead
  done
}

units_verify() {
  local units=$prefix/lib/systemd/user
  silent as_nobody "$prefix" "$scratch/home" env XDG_RUNTIME_DIR="$scratch/home" MANPATH="$prefix/share/man" \
    systemd-analyze --user verify "$units/bulkhead@srv-shop.service" "$units/bulkhead@srv-shop.timer"
}

# Only AppArmor 4 knows the profile's rule, and Debian 12 has 3.
profile_names_its_launcher() {
  "$prefix/lib/bulkhead/libexec/bulkhead-apparmor" print >"$scratch/profile"
  grep -F " \"$prefix/lib/bulkhead/libexec/bulkhead-launcher\" flags=" "$scratch/profile"
  [[ ! -e /etc/apparmor.d/abi/4.0 ]] ||
    apparmor_parser --skip-kernel-load --skip-cache "$scratch/profile" deploy/apparmor/bulkhead
}

(umask 077 && cmake --install build --prefix "$prefix" >/dev/null)
check is_open_to_all_and_never_setuid "$prefix"
check has_every_helper "$prefix"
check runs_the_demo "$prefix" "$scratch/home"
check man_page_is_clean_and_whole
check shellcheck --shell=bash "$prefix/share/bash-completion/completions/bulkhead"
check_completions
check units_verify
check profile_names_its_launcher

check tests/package/unpack.sh "$packages" "$unpacked"
check is_open_to_all_and_never_setuid "$unpacked"
check has_every_helper "$unpacked/usr"
check runs_the_demo "$unpacked/usr" "$scratch/deb-home"
check lintian --allow-root --fail-on error,warning "$packages"/bulkhead_*.deb

echo "$passed passed, $failed failed"
((failed == 0))
