#include "runner/session/gate_remote.h"

#include "policy/formats/loop_yml/reader.h"
#include "runner/outlets/publish.h"

namespace bulkhead::runner {

void require_push_grant(const LoopFile& file, const policy::RunSettings& settings) {
  if (file.reading.format != policy::kLoopYmlFormat || !settings.publish.remote.empty()) return;
  const std::string remote = policy::gate_remote_of(file.reading);
  if (remote.empty()) return;
  throw policy::Halt(policy::HaltReason::workspace_invalid,
                     "`push_gate_remote` asks to push the result to " + policy::cite(remote) +
                         ", with your git credentials; grant that remote or another with --push-to");
}

void push_to_gate(Engine& engine) {
  if (engine.settings().publish.remote.empty()) return;
  const std::string branch = "bulkhead/" + engine.run().id();
  push_result(engine, engine.work().commit(), branch);
  engine.extras()["pushed"] = branch;
}

}  // namespace bulkhead::runner
