#include <fmt/format.h>

#include "base/json.h"
#include "policy/halt.h"
#include "runner/cli/commands.h"
#include "runner/engine/store.h"
#include "runner/receipt/verify.h"

namespace bulkhead::runner {
namespace {

struct VerifyTarget {
  base::Path dir;
  std::string run_id;  // when it was chosen from the store
};

// A run's id wins over a folder of that name in the working folder, which may be an untrusted repository.
VerifyTarget verify_target(const std::string& word) {
  const base::Path path(word);
  const auto in_store = [&] {
    try {
      return exists(run_dir_for(word).path);
    } catch (const policy::UsageError&) {
      return false;
    }
  };
  if (!word.empty()) {
    if (in_store()) return {run_dir_for(word).path, word};
    if (path.filename() == kReceiptFile && exists(path)) return {absolute(path).parent_path()};
    if (word.find('/') != std::string::npos || is_directory(path)) return {path};
  }
  const RunDir run = choose_run(word);
  return {run.path, run.id()};
}

std::string stated(const Statement& statement, const char* key) {
  const base::Json value = statement.predicate.value(key, base::Json());
  return value.is_string() ? value.get<std::string>() : "";
}

std::string describe_verified(const Statement& statement, const std::string& signer) {
  std::string text = "The receipt verifies.\n";
  const auto row = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) text += fmt::format("  {:<14}{}\n", label, value);
  };
  row("run", stated(statement, "run_id"));
  row("outcome", stated(statement, "halt_reason"));
  row("commit", statement.commit);
  row("signed by", signer);
  for (const auto& log : statement.logs) {
    row(log.name, fmt::format("{} record{}, as signed", log.records, log.records == 1 ? "" : "s"));
  }
  return base::printable(text);
}

}  // namespace

int verify_command(Invocation& call) {
  std::string word;
  base::Strings key_files;
  call.positional("RUN", word, "A run's id, or a folder with its receipt and logs (default: the latest run)");
  call.option("--run-id", "ID", word, "The same as RUN");
  call.list("--key", "PEM", key_files, "Trust this public key instead of your own; may be repeated");
  call.examples("  bulkhead verify\n  bulkhead verify ./exported-run --key signer.pem\n");
  call.parse();

  const auto keys = trusted_keys(key_files, state_dir());
  const VerifyTarget target = verify_target(word);
  Verification result = verify_receipt(target.dir, keys);
  // A good receipt that was copied in from another run says nothing about this one.
  if (result.statement && !target.run_id.empty() && stated(*result.statement, "run_id") != target.run_id) {
    result.faults.push_back(
        fmt::format("{} belongs to run {}", kReceiptFile, stated(*result.statement, "run_id")));
  }

  call.result()["run_dir"] = target.dir.string();
  call.result()["verified"] = result.faults.empty();
  if (!result.faults.empty()) {
    throw policy::Halt(policy::HaltReason::objective_unverified,
                       target.dir.string() + " does not verify:\n  " + base::join(result.faults, "\n  "));
  }
  const Statement& statement = *result.statement;
  call.result().update({{"run_id", stated(statement, "run_id")},
                        {"commit", statement.commit},
                        {"signer", result.signer},
                        {"predicate", statement.predicate}});
  call.print(describe_verified(
      statement,
      fmt::format("{} {}", key_files.empty() ? "your key" : "the given key", result.signer.substr(0, 16))));
  return 0;
}

int key_command(Invocation& call) {
  call.examples("  bulkhead key >signer.pem\n");
  call.parse();
  const PublicKey key = SigningKey::load_or_create(state_dir()).public_key();
  call.result().update({{"key_id", key.id()}, {"public_key", key.pem()}});
  call.print(key.pem());
  return 0;
}

}  // namespace bulkhead::runner
