#!/bin/bash
# Checks `bulkhead fleet` against a real API server and Job controller, in a network namespace with loopback
# alone. There is no kubelet: this script says how each pod ended.
#
#   tests/kubernetes.sh [KUBE-APISERVER OPTION...]
#
# It takes etcd, kube-apiserver, kube-controller-manager, kubectl, ip, jq and openssl from PATH.
set -euo pipefail
self=$(readlink -f "$0")
bulkhead=${BULKHEAD_TEST_PROGRAM:-$(dirname "$self")/../build/bulkhead}
# As the first process of its own pid namespace, it takes the servers with it.
(($$ == 1)) || exec unshare --map-root-user --net --pid --fork --kill-child --mount-proc "$self" "$@"
ip link set lo up
# shellcheck source=tests/support/fleet/checks.sh
source "${self%/*}/support/fleet/checks.sh"
# shellcheck source=tests/support/fleet/control_plane.sh
source "${self%/*}/support/fleet/control_plane.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export HOME=$scratch XDG_CONFIG_HOME=$scratch BULKHEAD_STATE_DIR=$scratch/state

# render NAME COUNT [FLAG...] writes NAME.json. The server would respell sizes that are whole gibibytes.
render() {
  seq --format 'https://git.test/a-team-of-many/repository-%g.git' "$2" |
    "$bulkhead" fleet - --name "$1" --image localhost/fleet --claim runs --exec true --check true \
      --memory 1500m --disk 1500m "${@:3}" >"$1.json" 2>>render.log
}

# The values of the first JSON text that the second lacks. A feature gate that is off drops its fields silently.
dropped() {
  jq --null-input --raw-output --slurpfile sent <(echo "$1") --slurpfile kept <(echo "$2") \
    '$sent[0] | paths(type | . != "object" and . != "array") as $path
     | select(getpath($path) != ($kept[0] | getpath($path))) | $path | join(".")'
}

pending_pod() {
  pod_in_phase "$1" "$2" Pending
}

# end_pod JOB INDEX STATUS [CONDITION] does what a kubelet does when the index's pod exits.
end_pod() {
  eventually pending_pod "$1" "$2"
  kubectl patch "$(pending_pod "$1" "$2")" --subresource status --type merge --patch "$(
    jq --null-input --argjson status "$3" --arg condition "${4-}" '{status: {
      phase: (if $status == 0 then "Succeeded" else "Failed" end),
      conditions: [$condition | select(. != "") | {type: ., status: "True"}],
      containerStatuses: [{name: "bulkhead", image: "localhost/fleet", imageID: "", ready: false, restartCount: 0,
                           state: {terminated: {exitCode: $status, finishedAt: (now | todate)}}}]}}'
  )" >/dev/null
}

check_fields() {
  render fields 3 --namespace default --seccomp-profile zones.json --apparmor-profile zones
  apply fields
  apply fields
  expect "fields that the server dropped" \
    "$(dropped "$(jq .items fields.json)" "$(kubectl get --filename fields.json --output json | jq .items)")" ""
  eventually pending_pod fields 2
  local pod
  pod=$(kubectl get "$(pending_pod fields 2)" --output json)
  expect "fields that the pod lacks" "$(dropped "$(jq '.items[1].spec.template' fields.json)" "$pod")" ""
  expect "the pod's volumes" "$(jq --raw-output '[.spec.volumes[].name] | join(" ")' <<<"$pod")" \
    "plan secret volume scratch memory"
  expect "its variables" "$(jq --raw-output '[.spec.containers[0].env[].name] | join(" ")' <<<"$pod")" \
    "BULKHEAD_FLEET_FAILURES JOB_COMPLETION_INDEX"

  jq '.items[1].spec.template.spec.hostUser = false' fields.json >misspelt.json
  if apply misspelt 2>/dev/null; then fail "the server took a misspelt field"; fi

  make_secret "$bulkhead"
  expect "the Secret's entries" "$(kubectl get secret bulkhead --output json | jq -r '.data | keys | join(" ")')" \
    "ANTHROPIC_API_KEY signing-key.pem"
  render again 1
  apply again
  kubectl delete job again >/dev/null
  render again 1 --resume --budget-usd 20
  apply again
  expect "the plan of a Job that is made again" \
    "$(job_field again '.spec.template.spec.volumes[0].configMap.name')" "$(jq -r '.items[0].metadata.name' again.json)"

  local longest
  longest=$(printf 'n%.0s' {1..58})
  render "$longest" 10000 --parallelism 1
  apply "$longest"
  eventually pending_pod "$longest" 0
  expect "the largest fleet, with the longest name" "$(job_field "$longest" .spec.completions)" 10000
}

report_pod_security() {
  local level manifest
  render unconfined 1
  for level in privileged baseline restricted; do
    kubectl create namespace "$level" >/dev/null
    kubectl label namespace "$level" "pod-security.kubernetes.io/enforce=$level" >/dev/null
    eventually kubectl get serviceaccount default --namespace "$level"
    for manifest in unconfined fields; do
      echo -n "Pod Security $level, $([[ $manifest == fields ]] && echo "with" || echo "without") profiles: "
      if jq '.items[1].spec.template + {apiVersion: "v1", kind: "Pod"} | .metadata.name = "trial"' "$manifest.json" |
        kubectl create --namespace "$level" --dry-run=server --filename - >/dev/null 2>refusal; then
        echo admitted
      else
        sed 's/.*violates PodSecurity [^ ]* /refused: /; s/ ([^)]*)//g' refusal
        [[ $level != privileged ]] || fail "no level admits the pod"
      fi
    done
  done
}

check_failure_policy() {
  local green=0 outage=1 evicted=2 crashing=3 index=4 status
  render mixed 16 --parallelism 16 --retries 1
  apply mixed
  for status in 11 12 13 14 15 16 17 18 19 20 30 40; do end_pod mixed $((index++)) "$status"; done
  end_pod mixed $outage 75
  end_pod mixed $crashing 137
  end_pod mixed $evicted 75 DisruptionTarget

  eventually pending_pod mixed $outage
  expect "failures that a retried pod is told of" "$(kubectl get "$(pending_pod mixed $outage)" \
    --output 'jsonpath={.metadata.annotations.batch\.kubernetes\.io/job-index-failure-count}')" 1
  end_pod mixed $outage 0
  end_pod mixed $crashing 137
  end_pod mixed $evicted 137 DisruptionTarget
  end_pod mixed $evicted 0
  # Last, to show that the others' failures left it running.
  end_pod mixed $green 0

  eventually kubectl wait job/mixed --for condition=Failed --timeout 0
  expect "indices that succeeded" "$(job_field mixed .status.completedIndexes)" 0-2
  expect "indices that failed" "$(job_field mixed .status.failedIndexes)" 3-15
  expect "pods for each index" "$(for index in {0..15}; do pods mixed "$index" | wc --lines; done | xargs)" \
    "1 2 3 2 1 1 1 1 1 1 1 1 1 1 1 1"

  render misconfigured 5 --parallelism 1
  apply misconfigured
  end_pod misconfigured 0 2
  eventually kubectl wait job/misconfigured --for condition=Failed --timeout 0
  expect "why a Job with a wrong Secret ends" \
    "$(job_field misconfigured '.status.conditions[?(@.type=="Failed")].reason')" PodFailurePolicy
  expect "pods for its next index" "$(pods misconfigured 1)" ""
}

start_control_plane job-controller "$@"
check_fields
report_pod_security
check_failure_policy
echo "All checks passed."
