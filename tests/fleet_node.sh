#!/bin/bash
# Runs fleets on a real kubelet and containerd, and audits their volume. The whole cluster is inside
# support/fleet/enclosure.sh, which needs root and cgroup v1.
#
#   tests/fleet_node.sh FOLDER
#
# FOLDER has the files of the pods' image, and any user must be able to run the bulkhead in it:
#
#   debootstrap --variant=minbase --include=ca-certificates,curl,git,libcpp-httplib0.11 bookworm FOLDER
#   DESTDIR=FOLDER cmake --install build --prefix /usr
#
# It takes what tests/kubernetes.sh does from PATH, and kubelet, kube-scheduler, containerd 2 with ctr, runc 1.2 or
# later, getsubids, git and python3. It needs the CNI plugins too. Claude Code is tried if it is FOLDER/usr/local/bin/claude.
set -euo pipefail
self=$(readlink -f "$0")
support=${self%/*}/support/fleet
folder=$(readlink -f "${1:?give the folder that the image is made from}")
if (($$ != 1)); then
  tar --create --directory "$folder" --exclude './dev/*' . | "$support/enclosure.sh" "$self" "$folder"
  exit
fi
# shellcheck source=tests/support/fleet/checks.sh
source "$support/checks.sh"
# shellcheck source=tests/support/fleet/control_plane.sh
source "$support/control_plane.sh"
# shellcheck source=tests/support/fleet/node.sh
source "$support/node.sh"
bulkhead=$folder/usr/bin/bulkhead
image=localhost/fleet:trial
declare -A usual_flags=([--exec]='sh agent.sh' [--check]='test -f done' [--memory]=256m [--disk]=256m [--clone-space]=16m)

# make_repository NAME WORDS COMMAND. Its agent says its name and the words to the model, waits if it is told to,
# and then runs the command.
make_repository() {
  git init --quiet --initial-branch main "git/$1"
  cat >"git/$1/agent.sh" <<AGENT
set -e
curl -fsS https://api.anthropic.com/v1/messages -H "x-api-key: \$ANTHROPIC_API_KEY" -H content-type:application/json \\
  -d '{"model":"claude-haiku-4-5","max_tokens":20,"messages":[{"role":"user","content":"$1 $2"}]}' >/tmp/reply
if grep -q '"wait"' /tmp/reply; then
  touch unfinished
  echo "$1 is waiting"
  sleep 600
fi
$3
AGENT
  git -C "git/$1" add --all
  git -C "git/$1" -c user.name=Test -c user.email=test@example.test commit --quiet --message "Add the agent"
}

start_services() {
  make_repository plain "" 'env; test ! -e /bulkhead; touch done'
  make_repository killed "can wait" 'touch done'
  make_repository evicted "can wait" 'touch done'
  make_repository deleted "can wait" 'touch done'
  make_repository cheat "" 'echo A=1 >.env; touch done'
  make_repository greedy "" 'head -c 3G /dev/zero | tail; touch done'
  mkdir --parents git/bulky
  head --bytes 20M /dev/urandom | split --bytes 1M - git/bulky/part-
  make_repository bulky "can wait" 'touch done'
  git daemon --listen="$node_address" --base-path="$PWD/git" --export-all >git.log 2>&1 &
  PYTHONPATH=${self%/*}/agents python3 "$support/model.py" "$node_address" 8000 >model.log 2>&1 &
}

# start_fleet NAME "REPOSITORY..." [FLAG...]
start_fleet() {
  local flag flags=("${@:3}")
  for flag in "${!usual_flags[@]}"; do
    [[ " ${*/--agent/--exec} " == *" $flag "* ]] || flags+=("$flag" "${usual_flags[$flag]}")
  done
  tr ' ' '\n' <<<"$2" | sed "s|^|git://$node_address/|" |
    "$bulkhead" fleet - --name "$1" --image "$image" --claim runs --cpus 1 --blocked-path .env --model-provider anthropic \
      --model-endpoint "http://$node_address:8000" "${flags[@]}" >"$1.json" 2>>render.log || fail "rendering $1"
  apply "$1"
}

# waiting_pod JOB INDEX REPOSITORY prints the pod, once its agent is in the middle of a turn.
waiting_pod() {
  eventually grep --recursive --include console.log "$3 is waiting" "$volume/runs/$1"
  eventually pod_in_phase "$1" "$2" Running
  pod_in_phase "$1" "$2" Running
}

# As the kernel does for want of memory: no warning, and all of the container goes.
kill_pod() {
  local container
  container=$(kubectl get "$1" --output 'jsonpath={.status.containerStatuses[0].containerID}')
  ctr --namespace k8s.io tasks kill --signal KILL "${container#containerd://}"
}

# As `kubectl drain` does.
evict_pod() {
  jq --null-input --arg name "${1#pod/}" '{apiVersion: "policy/v1", kind: "Eviction", metadata: {name: $name}}' |
    kubectl create --raw "/api/v1/namespaces/default/pods/${1#pod/}/eviction" --filename - >/dev/null
}

has_ended() {
  kubectl logs --selector "job-name=$1" --prefix --tail 20 >pods.log 2>&1
  job_field "$1" '.status.conditions[*].type' | grep --word-regexp --extended-regexp 'Complete|Failed'
}

# The exit status of each pod of an index that is still there, each after the failures that it was told of.
exits() {
  kubectl get pods --selector "job-name=$1,batch.kubernetes.io/job-completion-index=$2" --output json |
    jq --raw-output '[.items[] | .metadata.annotations["batch.kubernetes.io/job-index-failure-count"] + ":" +
                      (.status.containerStatuses[0].state.terminated.exitCode | tostring)] | sort | join(" ")'
}

# A reviewer is neither root nor the pods' user.
audit() {
  setpriv --reuid 2000 --regid 2000 --clear-groups "$bulkhead" audit "$volume/results/$1" --key fleet.pem "${@:2}"
}

outcomes() {
  { audit "$1" --json || true; } | jq --raw-output '[.runs[] | select(.verified).outcome] | sort | join(" ")'
}

# result JOB REPOSITORY prints the folder of its export.
result() {
  jq --raw-output --arg name "/$2" --arg folder "$volume/results/$1" \
    'select(.repository | endswith($name)) | "\($folder)/\(.run_id)"' "$volume/results/$1"/*.json
}

changed_files() {
  git apply --numstat "$(result "$@")/result.patch" | cut --fields 3 | xargs
}

files_with_a_key() {
  grep --recursive --files-with-matches --no-messages --extended-regexp 'made-up-provider-key|PRIVATE KEY' "$@"
}

agent_endings() {
  jq --raw-output 'select(.type == "step" and .role == "agent").ending' "$(result "$@")/events.jsonl" | xargs
}

check_five_repositories() {
  local pod success=success_condition_met
  start_fleet five "plain killed evicted deleted cheat"
  pod=$(waiting_pod five 1 killed)
  expect "files on the node's disk with a key" \
    "$(files_with_a_key /var/lib/kubelet/pods/*/volumes/*empty-dir/scratch /var/log/pods)" ""
  kill_pod "$pod"
  pod=$(waiting_pod five 2 evicted)
  evict_pod "$pod"
  pod=$(waiting_pod five 3 deleted)
  kubectl delete "$pod" >/dev/null
  eventually has_ended five

  expect "indices that succeeded" "$(job_field five .status.completedIndexes)" 0-3
  expect "indices that failed" "$(job_field five .status.failedIndexes)" 4
  expect "a plain run's pods" "$(exits five 0)" 0:0
  expect "a killed pod, and its retry" "$(exits five 1)" "0:137 1:0"
  expect "the pod after an eviction, which is not counted" "$(exits five 2)" 0:0
  expect "the pod after a deletion, which is" "$(exits five 3)" 1:0
  expect "a final halt's pods" "$(exits five 4)" 0:13
  expect "verified receipts" "$(outcomes five)" "blocked_path_modified $success $success $success $success"
  expect "the killed run's result" "$(changed_files five killed)" "done"
  expect "the evicted run's, with its unfinished turn" "$(changed_files five evicted)" "done unfinished"
  expect "calls that the model had" "$(cut --delimiter ' ' --fields 1 model.log | sort | xargs)" \
    "cheat deleted deleted evicted evicted killed killed plain"
  expect "keys that it was sent" "$(cut --delimiter ' ' --fields 2- model.log | sort --unique)" made-up-provider-key
  audit five
}

check_memory_and_resume() {
  start_fleet confined "plain greedy" --seccomp-profile bulkhead.json --max-iterations 1
  eventually has_ended confined
  expect "a run under the seccomp profile" "$(exits confined 0)" 0:0
  expect "a pod whose agent wants more memory than all of it has" "$(exits confined 1)" 0:12
  expect "how its turn ended" "$(agent_endings confined greedy)" out_of_memory

  kubectl delete job,configmap --selector app.kubernetes.io/instance=confined --cascade=foreground >/dev/null
  # This makes the kubelet change the group and mode of every file.
  chmod 755 "$volume"
  start_fleet confined "plain greedy" --seccomp-profile bulkhead.json --max-iterations 2 --resume
  eventually has_ended confined
  expect "turns after a higher cap" "$(agent_endings confined plain), $(agent_endings confined greedy)" \
    "exited, out_of_memory out_of_memory"
  expect "their receipts" "$(outcomes confined)" "max_iterations_reached success_condition_met"
}

# The checks last long enough for the kubelet to measure the pod.
check_storage() {
  start_fleet roomy plain --retries 0 --check 'test -f done && sleep 15' \
    --setup 'mkdir ~/deps && head -c 240M /dev/zero | split -b 64K -a 3 - ~/deps/' \
    --on-halt 'sleep 3; ! grep zombie /proc/[0-9]*/status && echo none is left'
  start_fleet cramped bulky --retries 0 --disk 4m --clone-space 4m
  eventually has_ended roomy
  expect "a run that nearly fills --disk in each of its trees" "$(exits roomy 0)" 0:0
  expect "helpers that emptied its trash" "$(kubectl logs "$(pods roomy 0)" | grep --only-matching 'zombie\|none is left')" "none is left"
  eventually has_ended cramped
  expect "a repository that is larger than --clone-space" \
    "$(kubectl get "$(pods cramped 0)" --output 'jsonpath={.status.reason}') $(job_field cramped .status.failedIndexes)" "Evicted 0"
}

check_real_agent() {
  if [[ ! -e $folder/usr/local/bin/claude ]]; then
    echo "skipped: Claude Code, as the image has no /usr/local/bin/claude"
    return
  fi
  start_fleet claude plain --agent claude-code --prompt "Make the check pass." --memory 1g --max-iterations 1 \
    --seccomp-profile bulkhead.json
  eventually has_ended claude
  expect "Claude Code, under the seccomp profile" "$(exits claude 0) $(outcomes claude)" "0:0 success_condition_met"
}

check_wrong_secret() {
  kubectl create secret generic keyless --from-file=ANTHROPIC_API_KEY=api-key.txt >/dev/null
  start_fleet keyless "plain cheat" --key-secret keyless --parallelism 1
  eventually has_ended keyless
  expect "pods of a Job with a wrong Secret" "$(exits keyless 0)/$(exits keyless 1)" 0:2/
}

start_node "$image"
make_claim runs
make_secret "$bulkhead"
mkdir /var/lib/kubelet/seccomp
"$bulkhead" fleet-seccomp >/var/lib/kubelet/seccomp/bulkhead.json
start_services
check_five_repositories
check_memory_and_resume
check_storage
check_real_agent
check_wrong_secret
expect "files on the volume with a key" "$(files_with_a_key "$volume")" ""
echo "All checks passed."
