#!/bin/sh
# What n8n or babysitter calls to take the loop beside this script to its next halt.
#
#   step.sh SECONDS start RUN [FLAG...]           starts the run, unless an earlier call did
#   step.sh SECONDS fire RUN [FLAG...]            the same, unless another call is under way
#   step.sh SECONDS yes|no RUN GATE WHO NOTE      answers that gate and resumes; 0 stands for a halt without one
#   step.sh SECONDS wait RUN
#
# It waits for the run that long, or with 0 until it halts, and prints one JSON object: the run's status, or
# bulkhead's errors. How the run ended is in that object, and not in this script's exit status.
set -eu
# Settings
seconds=$1 verb=$2 run=$3
shift 3
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
cd -- "$WORKDIR"

# Each call holds a shared lock, which is how a firing knows of it.
exec 9<"$here/step.sh"
if [ "$verb" = fire ] && ! flock -n 9; then
  echo '{"phase":"skipped"}'
  exit 0
fi
flock -s 9

# The run is detached, so that it outlasts an orchestrator's time limit for a command.
detach() {
  report=$("$@" --json --detach 9<&- </dev/null) && return
  [ -n "$report" ] || exit 1
  printf '%s\n' "$report"
  exit 0
}

case $verb in
  start | fire)
    "$BULKHEAD" status "$run" >/dev/null 2>&1 || detach sh "$here/run.sh" --run-id "$run" "$@"
    ;;
  yes | no)
    gate=$1 answer=reject
    [ "$verb" = no ] || answer=approve
    if [ "$gate" = 0 ] && [ "$verb" = no ]; then
      echo '{"errors":["the answer was no, so the run stays as it halted"]}'
      exit 0
    fi
    # An answer to a gate that no longer waits is dropped, and the status says where the run is now.
    if [ "$gate" = 0 ] || "$BULKHEAD" "$answer" "$run" --gate "$gate" --reviewer "$2" --note "$3" >&2; then
      detach "$BULKHEAD" resume "$run"
    fi
    ;;
  wait) ;;
  *)
    echo "step.sh: the second argument is start, fire, yes, no or wait" >&2
    exit 2
    ;;
esac

# Whoever ends a wait that has no limit means to cancel the run.
[ "$seconds" != 0 ] || trap '"$BULKHEAD" stop "$run" >/dev/null 2>&1; exit 143' TERM
timeout --foreground "$seconds" "$BULKHEAD" logs --follow "$run" >/dev/null 2>&1 || true
"$BULKHEAD" status --json "$run" 2>/dev/null || true
