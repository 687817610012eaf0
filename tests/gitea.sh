#!/bin/bash
# Opens pull requests on a real Gitea, in a network namespace of its own: one from a branch, a draft, and one from a
# fork. Needs `gitea` on PATH, and an ordinary user, since Gitea refuses root.
#
#   tests/gitea.sh [PROGRAM]
set -euo pipefail
if [[ ${1:-} != --inside ]]; then
  program=$(readlink -f "${1:-$(dirname "$0")/../build/bulkhead}")
  exec unshare --map-current-user --keep-caps --net sh -ec 'ip link set lo up; exec "$@"' sh \
    setpriv --inh-caps=-all --ambient-caps=-all env -i PATH="$PATH" "$0" --inside "$program"
fi
program=$2
HOME=$(mktemp -d)
export HOME GITEA_WORK_DIR=$HOME/gitea GITHUB_API_URL=http://127.0.0.1:3000/api/v1
cd "$HOME"
mkdir -p gitea/custom/conf
printf '%s\n' '[server]' 'HTTP_ADDR = 127.0.0.1' 'DISABLE_SSH = true' '[database]' 'DB_TYPE = sqlite3' \
  '[security]' 'INSTALL_LOCK = true' >gitea/custom/conf/app.ini
gitea migrate >gitea.log
for user in team guest; do
  gitea admin user create --username "$user" --password made-up-password --email "$user@example.invalid" \
    --must-change-password=false >>gitea.log
done
token() { gitea admin user generate-access-token --username "$1" --scopes all --raw; }
team=$(token team) guest=$(token guest)
gitea web >>gitea.log 2>&1 &
trap 'kill $!; wait; rm -rf "$HOME"' EXIT

api() { curl -sSf -H "Authorization: token $1" -H 'Content-Type: application/json' "$GITHUB_API_URL$2" "${@:3}"; }
api "$team" /version --retry 30 --retry-delay 1 --retry-connrefused 2>/dev/null
api "$team" /user/repos -d '{"name":"calc"}' >/dev/null

git config --global user.name tester
git config --global user.email tester@example.invalid
git init -q -b main calc && cd calc
mkdir tests && echo 'test -e mended' >tests/check.sh
git add . && git commit -qm start
git remote add origin "http://team:$team@127.0.0.1:3000/team/calc.git"
git remote add fork "http://guest:$guest@127.0.0.1:3000/guest/calc.git"
git push -q origin main
until api "$team" /repos/team/calc | grep -q '"empty":false'; do sleep 0.2; done
api "$guest" /repos/team/calc/forks -d '{}' >/dev/null

# propose TOKEN REMOTE BRANCH AGENT NUMBER TEXT...: the pull request with that number must have each text.
propose() {
  "$program" run --once --prompt "Mend it" --check 'sh tests/check.sh' --exec "$4" 2>/dev/null || true
  GITHUB_TOKEN=$1 "$program" promote --to "$3" --push-to "$2" --open-pr team/calc
  local request text
  request=$(api "$team" "/repos/team/calc/pulls/$5")
  for text in "${@:6}" 'SHA-256'; do
    [[ $request == *"$text"* ]] || { echo "Pull request $5 lacks $text" >&2 && exit 1; }
  done
}
propose "$team" origin plain 'touch mended' 1 '"title":"Mend it"' '"draft":false'
propose "$team" origin doubtful 'echo true >tests/check.sh' 2 '"draft":true' 'Needs review'
propose "$guest" fork outside 'touch mended more' 3 '"full_name":"guest/calc"'
echo "All checks passed."
