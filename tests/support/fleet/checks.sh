# shellcheck shell=bash
# What the fleets' trials assert with. A failure shows the end of each log in the current folder.

fail() {
  echo "FAILED: $1" >&2
  tail --verbose --lines=20 ./*.log | cut --characters -240 >&2 || true
  exit 1
}

# expect WHAT FOUND WANTED
expect() {
  [[ $2 == "$3" ]] || fail "$1: expected '$3', got '$2'"
  echo "ok: $1${3:+: $3}"
}

eventually() {
  local deadline=$((SECONDS + 240))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || fail "gave up waiting for: $*"
    sleep 0.5
  done
}
