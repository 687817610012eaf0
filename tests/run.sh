#!/bin/bash
# Runs the test programs named, or all of those in build/. Started by root it runs each again as nobody, since
# zones are set up differently for the two. That second pass drives bulkhead as the Debian package installs it, where
# the package can be made, and otherwise as `cmake --install` does. The last line gives the totals.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
root=$(pwd -P)
nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups)

# Tests know the checkout by its absolute path, which may lead through a folder that is closed to nobody. In a
# mount namespace of its own, this puts an open copy at that path and leaves the real folders as they are.
as_nobody_in_copy() {
  local copy=$1 folder=$root closed=
  shift
  while [[ $folder != / ]]; do
    "${nobody[@]}" test -x "$folder" || closed=$folder
    folder=$(dirname "$folder")
  done
  cd "$copy"
  umask 022
  [[ -z $closed ]] || mount --types tmpfs --options mode=755 tmpfs "$closed"
  mkdir -p "$root"
  mount --no-canonicalize --bind . "$root"
  cd "$root"
  "${nobody[@]}" test -r "${BULKHEAD_CORPUS:-/}" || unset BULKHEAD_CORPUS
  exec "${nobody[@]}" "$@"
}
[[ ${1-} != --as-nobody-in-copy ]] || as_nobody_in_copy "${@:2}"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
passed=0 failed=0 skipped=0

# The number that follows the last such label in the last program's output.
figure() {
  sed -n "s/^\[ *$1 *\] \([0-9][0-9]*\) test.*/\1/p" "$scratch/output" | tail -n 1 | grep . || echo 0
}

run_program() {
  local status=0 good left_out bad
  timeout --foreground --kill-after=10 900 "$@" --gtest_brief=1 </dev/null 2>&1 | tee "$scratch/output" || status=$?
  good=$(figure PASSED) left_out=$(figure SKIPPED)
  bad=$(($(figure ==========) - good - left_out))
  # A program that crashed or ran nothing has no failure to show for it.
  if ((bad == 0 && (status != 0 || good + left_out == 0))); then
    echo "The program ended with status $status, after $good passes."
    bad=1
  fi
  passed=$((passed + good)) failed=$((failed + bad)) skipped=$((skipped + left_out))
}

# Into the copy of the checkout, which nobody can reach wherever temporary files go.
install_bulkhead() {
  local place=$scratch/checkout/build/installed
  if command -v dpkg-shlibdeps >/dev/null && command -v file >/dev/null; then
    tests/package/unpack.sh "${BULKHEAD_TEST_PACKAGES:-$scratch/package}" "$place" >/dev/null
  else
    cmake --install build --prefix "$place/usr" >/dev/null
  fi
  export BULKHEAD_TEST_PROGRAM=$root/build/installed/usr/bin/bulkhead
}

programs=("$@")
((${#programs[@]} > 0)) || programs=(build/*_tests)
for program in "${programs[@]}"; do
  echo "== $program"
  run_program "$program"
done

if ((EUID == 0)); then
  mkdir "$scratch/checkout"
  tar --create --exclude=./.git --exclude=CMakeFiles --exclude='./build-*' --exclude='*.a' . |
    tar --extract --directory="$scratch/checkout"
  chmod -R a+rX "$scratch/checkout"
  [[ -n ${BULKHEAD_TEST_PROGRAM-} || ${programs[*]} != *build/e2e_tests* ]] || install_bulkhead
  for program in "${programs[@]}"; do
    echo "== $program, as nobody"
    run_program unshare --mount tests/run.sh --as-nobody-in-copy "$scratch/checkout" "$program"
  done
fi

echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0))
