#!/bin/bash
# Runs the tests that need a container engine. Start it as root; tests/with-engine.sh says as whom they run.
#
#   tests/containers.sh [podman|docker] [GOOGLETEST OPTION...]
set -euo pipefail
self=$(readlink -f "$0")
engine=${1:-podman}
[[ -v BULKHEAD_TEST_ENGINE ]] || exec "${self%/*}/with-engine.sh" "$engine" "$self" "$engine" "${@:2}"

# The two programs wait on the engine for much of their time, so they run side by side.
./containers_tests --gtest_brief=1 "${@:2}" >output 2>&1 &
status=0
./zones_tests --gtest_brief=1 --gtest_filter="*/$engine:*/runsc" "${@:2}" || status=$?
wait $! || status=$?
cat output
((status == 0))
