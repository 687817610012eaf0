#!/bin/bash
# Installs whatever is missing of the named lists in deploy/packages: install-packages.sh build test
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/packages"

fail() {
  echo "$1" >&2
  exit 1
}

command -v apt-get >/dev/null ||
  fail "This needs Debian's apt-get. Elsewhere, install the equivalents of deploy/packages/*.txt and use cmake."

missing=()
for list in "$@"; do
  while read -r package; do
    [[ -z $package || $package == \#* ]] && continue
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
      missing+=("$package")
  done <"$list.txt"
done
((${#missing[@]} > 0)) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
if ((EUID != 0)); then
  command -v sudo >/dev/null || fail "There is no sudo. As root, run: apt-get install ${missing[*]}"
  apt=(sudo "${apt[@]}")
fi
echo "Installing ${missing[*]}"
"${apt[@]}" update
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}" </dev/null
