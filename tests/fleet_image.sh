#!/bin/bash
# Runs a fleet's pods under podman, as the rendered manifests describe them, and audits their volume. Start it
# as an ordinary user with subordinate ids. The pods have no network.
#
#   tests/fleet_image.sh [IMAGE]
#
# IMAGE (localhost/fleet) is built from deploy/containers/fleet.Containerfile. This needs podman and jq.
set -euo pipefail
# shellcheck source=tests/support/fleet/checks.sh
source "$(dirname "$(readlink -f "$0")")/support/fleet/checks.sh"
image=${1:-localhost/fleet}
scratch=$(mktemp -d)
trap 'podman rm --force --ignore --time 0 "fleet-test-$$" >/dev/null; podman unshare rm -rf "$scratch"' EXIT
cd "$scratch"
chmod 755 .

# The operator's and the reviewer's commands use the image's bulkhead too.
in_image() {
  podman run --rm --network none --user "$1" --volume "$scratch:/here" --workdir /here \
    --env BULKHEAD_STATE_DIR=/here/state "$image" "${@:2}"
}

# A branch for each way to end. The agent is a script in the repository.
make_repository() {
  local branch
  git init --quiet --initial-branch main work
  mkdir work/tests
  echo 'test -f done' >work/tests/check.sh
  for branch in green cheat outage evicted; do
    case $branch in
      green) echo 'env; test ! -e /bulkhead && touch done' ;;
      cheat) echo 'echo A=1 >.env; touch done' ;;
      outage)
        cat <<'AGENT'
curl -fsS https://api.anthropic.com/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" -H content-type:application/json \
  -d '{"model":"test-model","max_tokens":20,"messages":[{"role":"user","content":"hi"}]}' && touch done
AGENT
        ;;
      evicted) echo 'echo sleeping; sleep 8; touch done' ;;
    esac >work/agent.sh
    git -C work switch --quiet --create "$branch"
    git -C work add --all
    git -C work -c user.name=Test -c user.email=test@example.test commit --quiet --message "$branch"
    echo "file:///bulkhead/volume/app.git $branch" >>repos.txt
  done
  git clone --quiet --bare work volume/app.git
}

spec() {
  jq --raw-output ".items[1].spec.template.spec | $1" job.json
}

# Sets `pod` to podman's options for the manifests' settings. Rootless podman has a user namespace anyway.
translate_manifests() {
  mapfile -t pod < <(spec '(.securityContext | "--user=\(.runAsUser):\(.runAsGroup)", "--group-add=\(.fsGroup)"),
    "--stop-timeout=\(.terminationGracePeriodSeconds)",
    (.containers[0].securityContext | "--cap-drop=\(.capabilities.drop[])",
      (select(.readOnlyRootFilesystem) | "--read-only", "--read-only-tmpfs=false"),
      (select(.allowPrivilegeEscalation == false) | "--security-opt=no-new-privileges"),
      (select(.procMount == "Unmasked") | "--security-opt=unmask=ALL"),
      "--security-opt=seccomp=\(.seccompProfile.localhostProfile // "unconfined")",
      (select(.appArmorProfile.type == "Unconfined") | "--security-opt=apparmor=unconfined")),
    (.containers[0].volumeMounts[] | "--volume=./\(.name):\(.mountPath):\(if .readOnly then "ro" else "rw" end)")')
  mapfile -t command < <(spec '.containers[0].command[]')
  for name in $(jq --raw-output '.items[0].data | keys[]' job.json); do
    jq --join-output --arg name "$name" '.items[0].data[$name]' job.json >"plan/$name"
  done
  # Owners and modes as a kubelet leaves them.
  podman unshare chmod "$(printf %o "$(spec '.volumes[] | select(.secret).secret.defaultMode')")" secret/*
  podman unshare chgrp -R "$(spec .securityContext.fsGroup)" secret volume
  podman unshare chmod 2775 volume
  podman unshare chown -R "$(spec .securityContext.runAsUser)" volume/app.git
}

render() {
  in_image 0 bulkhead fleet repos.txt --name trial --image "$image" --claim runs --exec 'sh agent.sh' \
    --check 'sh tests/check.sh' --blocked-path .env --model-provider anthropic --model-endpoint http://127.0.0.1:1 "$@" >job.json
  translate_manifests
}

start_pod() {
  podman unshare sh -c 'rm -rf scratch memory && install -d -g 1000 -m 2777 scratch memory'
  podman run --detach --replace --name "fleet-test-$$" --network none --env "JOB_COMPLETION_INDEX=$1" \
    "${pod[@]}" "$(spec '.containers[0].image')" "${command[@]}" >/dev/null
}

exit_status() {
  podman wait "fleet-test-$$"
  podman logs "fleet-test-$$" >pod.log 2>&1
}

run_pod() {
  start_pod "$@"
  exit_status
}

audit() {
  in_image 2000 bulkhead audit volume/results --key fleet.pem "$@"
}

outcomes() {
  audit --json | jq --raw-output '[.runs[] | select(.verified).outcome] | join(" ")'
}

mkdir plan secret volume
make_repository
in_image 0 bulkhead key >fleet.pem
cp state/signing-key.pem secret/
echo made-up-provider-key >secret/ANTHROPIC_API_KEY
in_image 0 bulkhead fleet-seccomp >seccomp.json

render
expect "a green run" "$(run_pod 0)" 0
podman unshare rm -rf volume/results
mapfile -t pod < <(printf '%s\n' "${pod[@]}" | grep -v unmask)
expect "the same with /proc masked" "$(run_pod 0) $(jq --raw-output .halt_reason volume/results/trial/*.json)" \
  "75 isolation_unsatisfiable"

render --seccomp-profile seccomp.json
expect "a green run under the seccomp profile" "$(run_pod 0)" 0
expect "a final halt" "$(run_pod 1)" 13
expect "that pod again" "$(run_pod 1)" 13
expect "an outage" "$(run_pod 2)" 75
expect "its retry" "$(run_pod 2)" 75

start_pod 3
until podman unshare grep -qrs sleeping volume/runs --include console.log; do
  [[ $(podman inspect --format '{{.State.Running}}' "fleet-test-$$") == true ]] || break
  sleep 0.2
done
podman stop "fleet-test-$$" >/dev/null
expect "an eviction" "$(exit_status)" 75
expect "receipts so far" "$(outcomes)" "success_condition_met blocked_path_modified provider_unavailable interrupted"
expect "its retry" "$(run_pod 3)" 0
expect "receipts in the end" "$(outcomes)" \
  "success_condition_met blocked_path_modified provider_unavailable success_condition_met"
expect "files on the volume with a key" "$(podman unshare grep -rlE 'made-up-provider-key|PRIVATE KEY' volume)" ""
audit || true
echo "All checks passed."
