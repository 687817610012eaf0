#!/bin/bash
# Tries real programs in zones: what they make of a limit, and whether they trust the run's authority.
# Usage: tests/real_programs.sh [BULKHEAD]. Programs that are not installed are passed over.
set -u
bulkhead=$(realpath "${1:-build/bulkhead}")
if [ -z "${OFFLINE:-}" ]; then
  if [ "$(id -u)" = 0 ]; then own=(); else own=(--map-current-user --keep-caps); fi
  OFFLINE=1 exec unshare --net "${own[@]}" "$0" "$bulkhead"
fi
ip link set lo up
folder=$(mktemp -d)
cd "$folder" || exit
failures=0

# expect PROGRAM PATTERN SCRIPT [FLAG...]
expect() {
  command -v "$1" >/dev/null || return 0
  local printed
  printed=$("$bulkhead" exec --work . --step-timeout 2m "${@:4}" -- sh -c "$3" 2>&1 </dev/null)
  if grep -Eq -- "$2" <<<"$printed"; then
    echo "ok: $3"
  else
    printf 'FAILED: %s\n%s\n' "$3" "$(tail -5 <<<"$printed")"
    failures=$((failures + 1))
  fi
}

limits=(--memory 512m --cpus 1)
expect java 'MaxHeapSize += 134217728 ' 'java -XX:+PrintFlagsFinal -version | grep MaxHeapSize' "${limits[@]}"
expect node '^512 512 1$' \
  'node -p "[process.constrainedMemory() >> 20, os.totalmem() >> 20, os.availableParallelism()].join(\" \")"' "${limits[@]}"
expect python3 '^1$' 'python3 -c "import os; print(os.cpu_count())"' "${limits[@]}"

openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=site.test \
  -addext subjectAltName=DNS:site.test 2>/dev/null
echo served >page
openssl s_server -quiet -accept 127.0.0.1:8443 -key key -cert cert -WWW >/dev/null 2>&1 &
trap 'kill $!; rm -rf "$folder"' EXIT
site=(--zone agent --egress-allow site.test:8443 --egress-resolve site.test=127.0.0.1 --upstream-ca cert)
page=https://site.test:8443/page
expect curl '^served' "env -i curl -sS $page" "${site[@]}"
expect openssl 'Verification: OK' \
  'env -i openssl s_client -brief -no-CAfile -no-CAstore -CApath /etc/ssl/certs site.test:8443' "${site[@]}"
expect keytool 'authority-0' 'env -i keytool -list -cacerts -storepass changeit | grep authority-0' "${site[@]}"
expect chromium '>served' \
  "chromium --headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking --dump-dom $page 2>/dev/null" \
  "${site[@]}"
hint='--egress-tunnel site.test:8443'
expect curl "$hint" "curl --cacert cert --capath /tmp $page" "${site[@]}"
expect bash "$hint" "bash -c 'exec 3<>/dev/tcp/site.test/8443; echo SSH-2.0-x >&3; cat <&3 >/dev/null'" "${site[@]}"
[ "$failures" = 0 ]
