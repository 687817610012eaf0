# A loop for a Node project. Copy it to the top of the repository, then:
#   bulkhead trust && bulkhead run
version: 1

agent:
  name: claude-code
  prompt: Make the failing tests pass, without changing the tests.

setup:
  command: npm ci
  allow: [npm]

check:
  command: npm test
  expect_red: true
  metric_integrity:
    assertion_count_nondecreasing: true

loop:
  name: fix-failing-tests
  max_iterations: 8
  max_duration: 2h

guards:
  blocked_paths: [migrations/, .github/]

isolation:
  hermetic:
    timezone: UTC
    seed: 0
    tool_versions_pinned: true

budget:
  total_usd: 10
  per_turn_usd: 3
