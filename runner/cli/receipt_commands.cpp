// `verify`, `key`, `attest` and `export`: a receipt on its way from the operator to a reviewer.

#include <algorithm>

#include <fmt/format.h>

#include "base/user.h"
#include "policy/halt.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/review_flags.h"
#include "runner/cli/run_choice.h"
#include "runner/review/overview.h"
#include "runner/review/portable.h"

namespace bulkhead::runner {
namespace {

std::string describe_verified(const review::Record& record) {
  // A good signature must not be taken for a good result.
  std::string text = review::succeeded(record.facts())
                         ? "The receipt verifies, and the run succeeded.\n"
                         : "The receipt verifies, but the run did NOT succeed.\n";
  const auto row = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) text += fmt::format("  {:<14}{}\n", label, review::one_line(value));
  };
  row("run", record.id());
  row("outcome", record.facts()["halt_reason"].text());
  if (!review::succeeded(record.facts())) row("because", record.facts()["message"].text());
  row("evidence", base::join(record.facts()["evidence"].texts(), "; "));
  row("commit", record.facts()["commit"].text());
  row("signed by", record.signer_name);
  for (const auto& log : record.logs) row(log.name, review::counted(log.records, "record") + ", as signed");
  if (record.has_patch) row(review::kPatchFile, "as signed");
  for (const auto& [file, fault, signer, reviewer, note, time] : record.attestations) {
    if (fault.empty()) {
      row("attested by", fmt::format("{}, key {}, at {}", reviewer, signer.substr(0, 16), time));
    } else {
      row("not counted", fmt::format("{} {}", file, fault));
    }
  }
  return text;
}

int report_verified(Invocation& call, const review::Record& record) {
  call.result()["run_dir"] = record.folder.path.string();
  call.result()["verified"] = record.verified();
  record.require_verified();
  base::Json attestations = base::Json::array();
  for (const auto& [file, fault, signer, reviewer, note, time] : record.attestations) {
    if (fault.empty())
      attestations.push_back({{"signer", signer}, {"reviewer", reviewer}, {"note", note}, {"time", time}});
  }
  call.result().update({{"run_id", record.id()},
                        {"commit", record.facts()["commit"].text()},
                        {"signer", record.signer},
                        {"attestations", attestations},
                        {"predicate", record.predicate}});
  call.print(describe_verified(record));
  return 0;
}

void require_attested(const review::Record& record) {
  record.require_verified();
  base::Strings faults;
  for (const auto& attestation : record.attestations) {
    if (attestation.fault.empty()) return;
    faults.push_back("\n  " + attestation.file + " " + attestation.fault);
  }
  throw policy::Halt(policy::HaltReason::objective_unverified,
                     "no trusted key has attested this receipt" + base::join(faults, ""));
}

}  // namespace

int verify_command(Invocation& call) {
  const RecordFlags chosen(call);
  call.examples("  bulkhead verify\n  bulkhead verify ./exported-run --key signer.pem\n");
  call.parse();
  return report_verified(call, chosen.open());
}

int key_command(Invocation& call) {
  call.examples("  bulkhead key >signer.pem\n");
  call.parse();
  const PublicKey key = SigningKey::load_or_create(state_dir()).public_key();
  call.result().update({{"key_id", key.id()}, {"public_key", key.pem()}});
  call.print(key.pem());
  return 0;
}

int attest_command(Invocation& call) {
  constexpr std::size_t kLongestStatement = 64 << 10;
  std::string reviewer = base::user_name();
  std::string note;
  bool verify = false;
  const RecordFlags chosen(call);
  call.option("--reviewer", "NAME", set_text(reviewer), "Who you are (your user name)");
  call.option("--note", "TEXT", note, "What you checked");
  call.flag("--verify", verify, "Sign nothing; fail unless a trusted key has attested this receipt");
  call.examples(
      "  bulkhead attest ./exported-run --key signer.pem --note \"Read the diff, replayed\"\n"
      "  bulkhead attest ./exported-run --key signer.pem --key reviewer.pem --verify\n");
  call.parse();
  if (verify && (call.given("--reviewer") || call.given("--note")))
    throw policy::UsageError("--verify signs nothing, so leave out --reviewer and --note");
  if (reviewer.size() + note.size() > kLongestStatement) throw policy::UsageError("keep --note under 64 KiB");

  const review::Record record = chosen.open();
  if (verify) {
    require_attested(record);
    return report_verified(call, record);
  }
  const std::string file = review::attest(record, reviewer, note);
  call.result() = {{"run_id", record.id()}, {"reviewer", reviewer}, {"attestation", file}};
  call.print(review::one_line("Countersigned run " + record.id() + " in " + file) + "\n");
  return 0;
}

int export_command(Invocation& call) {
  std::string id;
  std::string target;
  bool without_output = false;
  add_run_argument(call, id);
  call.option("--to", "DIR", set_text(target), "A new or empty folder");
  call.flag("--no-output", without_output, "Leave out the prompts and what the steps printed");
  call.examples("  bulkhead export --to ./exported-run\n");
  call.parse();
  if (target.empty()) throw policy::UsageError("say where, with --to DIR");

  const RunDir run = choose_run(id);
  const review::Record record = review::open_record({run.path, run.id()}, review::Keyring({}, {}));
  base::Strings files;
  try {
    files = review::export_run(record, target, !without_output);
  } catch (const std::system_error& error) {
    throw policy::Halt(policy::HaltReason::workspace_invalid,
                       "can't export to " + target + ": " + error.what());
  }
  if (std::ranges::count(files, review::kPatchFile) == 0)
    tell("`gc` has removed this run's commits, so there is no patch.");
  call.result() = {{"run_id", run.id()}, {"to", target}, {"files", files}};
  call.print(base::printable(
      fmt::format("Exported run {} to {}. A reviewer also needs your public key, by a route that they "
                  "trust: bulkhead key\n",
                  run.id(), target)));
  return 0;
}

}  // namespace bulkhead::runner
