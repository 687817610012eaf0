#include "runner/session/gate_remote.h"

#include "policy/formats/loop_yml/reader.h"
#include "runner/outlets/forge.h"
#include "runner/outlets/publish.h"
#include "runner/session/secrecy.h"

namespace bulkhead::runner {

void require_push_grant(const LoopFile& file, const policy::RunSettings& settings) {
  if (file.reading.format != policy::kLoopYmlFormat || !settings.publish.remote.empty()) return;
  const std::string remote = policy::gate_remote_of(file.reading);
  if (remote.empty()) return;
  throw policy::Halt(policy::HaltReason::workspace_invalid,
                     "`push_gate_remote` asks to push the result to " + policy::cite(remote) +
                         ", with your git credentials; grant that remote or another with --push-to");
}

void push_to_gate(Engine& engine, Journal& journal) {
  const std::string& remote = engine.settings().publish.remote;
  if (remote.empty()) return;
  const std::string commit = engine.work().commit();
  if (const base::Strings found = credentials_in(journal, commit); !found.empty()) {
    const GateAnswer answer =
        engine.gate({"the result seems to hold a credential (" + found.front() + "); push it all the same?"});
    if (!answer.approved)
      throw policy::Halt(policy::HaltReason::reviewer_rejected, answer.reviewer + " refused the push");
  }
  engine.aside(
      [&] { push_large_files(engine.run().repository(), find_remote(engine.source(), remote), commit); });
  const std::string branch = "bulkhead/" + engine.run().id();
  push_result(engine, commit, branch);
  engine.extras()["pushed"] = branch;
}

}  // namespace bulkhead::runner
