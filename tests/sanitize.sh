#!/bin/bash
# Runs the tests with every program built under ASan and UBSan. It needs clang-22 and libclang-rt-22-dev.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
cmake -S . -B build-sanitize -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-22 \
  -DCMAKE_BUILD_TYPE=Unoptimised -DCMAKE_CXX_FLAGS=-w -DBULKHEAD_SANITIZE=ON
cmake --build build-sanitize --parallel "$(nproc)"
status=0
for program in build-sanitize/*_tests; do
  echo "== $program"
  "$program" --gtest_brief=1 || status=1
done
exit "$status"
