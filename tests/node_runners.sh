#!/bin/bash
# What the probe and the coverage guard make of the real Jest, Vitest and Mocha. Put those and node on PATH.
# Not part of CI. BULKHEAD names the program (build/bulkhead).
set -euo pipefail
bulkhead=$(realpath "${BULKHEAD:-build/bulkhead}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export BULKHEAD_STATE_DIR=$scratch/state XDG_CONFIG_HOME=$scratch/config
failed=0

# project SCRIPT TESTS: a new repository, whose `npm test` runs that script on those tests.
project() {
  cd "$(mktemp -d -p "$scratch")"
  mkdir test
  echo "{\"scripts\": {\"test\": \"$1\"}}" >package.json
  echo 'exports.add = (a, b) => a - b;' >calc.js
  echo "$2" >test/a.test.js
  git init -q
  git add -A
  git -c user.name=test -c user.email=test@example.com commit -qm start
}

# expect TEXT ARGUMENT...: the program's JSON holds the text.
expect() {
  local answer
  answer=$(timeout 300 "$bulkhead" "${@:2}" --json 2>"$scratch/progress" | tr -d ' \n') || true
  [[ $answer != *"$1"* ]] || return 0
  failed=$((failed + 1))
  echo "FAILED: no $1 for $(cat package.json): $answer"
}

for runner in jest 'vitest run --globals' mocha; do
  probe=(probe-check --check 'npm test' --runs 2 --perturb order)
  project "$runner" 'let seen; it("a", () => { seen = 1; }); it("b", () => { if (!seen) throw new Error(); });'
  expect '"broken_dimension":"order"' "${probe[@]}"
  project "$runner" 'it("a", () => {}); it("b", () => {});'
  expect '"withstood":["order"]' "${probe[@]}"
done

project jest 'it("adds", () => expect(require("../calc").add(2, 3)).toBe(5));'
cat >loop.yml <<'END'
check:
  command: npm test
  phases: {targeted: npm test -- --findRelatedTests}
  adequacy: {coverage_delta_required: true}
END
expect success_condition_met run --exec 'sed -i s/-/+/ calc.js'
expect 'neverranthechangedcodeatcalc.js:3' run --exec 'sed -i s/-/+/ calc.js; printf "function f() {\n  return 1;\n}\n" >>calc.js'

echo "$failed failed"
((failed == 0))
