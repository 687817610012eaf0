#pragma once

#include "runner/cli/invocation.h"

// Each returns the exit status. The table in command_table.cpp gives them their names.
namespace bulkhead::runner {

int run_command(Invocation& call);
int isolate_command(Invocation& call);
int resume_command(Invocation& call);
int steer_command(Invocation& call);
int stop_command(Invocation& call);
int list_command(Invocation& call);
int status_command(Invocation& call);
int logs_command(Invocation& call);
int diff_command(Invocation& call);
int shell_command(Invocation& call);
int promote_command(Invocation& call);
int gc_command(Invocation& call);
int approve_command(Invocation& call);
int reject_command(Invocation& call);
int ack_command(Invocation& call);
int escalate_command(Invocation& call);
int watch_command(Invocation& call);
int inspect_cost_command(Invocation& call);

int probe_check_command(Invocation& call);
int build_context_command(Invocation& call);
int explain_halt_command(Invocation& call);
int exec_command(Invocation& call);
int demo_command(Invocation& call);
int init_command(Invocation& call);
int schema_command(Invocation& call);
int validate_command(Invocation& call);
int trust_command(Invocation& call);
int compile_command(Invocation& call);
int key_command(Invocation& call);
int verify_command(Invocation& call);
int report_command(Invocation& call);
int audit_command(Invocation& call);
int replay_command(Invocation& call);
int reexecute_command(Invocation& call);
int attest_command(Invocation& call);
int export_command(Invocation& call);
int doctor_command(Invocation& call);
int fleet_command(Invocation& call);
int fleet_pod_command(Invocation& call);
int fleet_seccomp_command(Invocation& call);

}  // namespace bulkhead::runner
