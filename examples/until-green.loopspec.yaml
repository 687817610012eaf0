# Runs a check, and hands its output to an agent until it passes.
#
#   bulkhead run until-green.loopspec.yaml --input check="npm test" --blocked-path "tests/**"
#
# --agent NAME or --exec CMD stands in for the harness.
loopspec: "0.1"
id: until-green
pattern: react

inputs:
  check: { type: string, required: true, description: The command that exits 0 once the work is done }

state:
  vars:
    code: { type: int, init: 1 }
    output: { type: string, init: "" }
    errors: { type: string, init: "" }

body:
  - id: check
    kind: shell
    cmd: ${inputs.check}
    save: { code: $.code, output: $.stdout, errors: $.stderr }
  - id: mend
    when: ${state.code != 0}
    kind: agent
    harness: claude-code
    prompt: |
      `${inputs.check}` exits ${state.code}. Mend the code, and leave the tests as they are.

      ${state.output}
      ${state.errors}

terminate:
  signal: oracle
  until: ${state.code == 0}

caps:
  max_iterations: 8
  no_progress: { fingerprint: "${state.output + state.errors}", max_repeats: 2 }
  budget: { usd: 5, wallclock: 1h }
  on_cap_exceeded: fail
