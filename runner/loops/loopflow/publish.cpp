#include "runner/loops/loopflow/publish.h"

#include <cctype>

#include <fmt/format.h>

#include "policy/formats/loop_file/diagnostic.h"
#include "runner/outlets/forge.h"
#include "runner/outlets/publish.h"

namespace bulkhead::runner::loopflow {
namespace {

using policy::UsageError;

constexpr std::size_t kLongestSlug = 40;

std::string branch_name(const Run& run) {
  if (!run.program().git.branch.empty()) return run.program().git.branch;
  std::string slug;
  for (const char letter : base::to_lower(run.program().name().substr(0, kLongestSlug)) + " ") {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      slug += letter;
    } else if (!slug.empty() && !slug.ends_with('-')) {
      slug += '-';
    }
  }
  return "loop/" + slug + run.engine().run().id();
}

}  // namespace

void vet_publishing(const Program& program, const policy::RunSettings& settings) {
  const policy::PublishSettings& consent = settings.publish;
  if (!consent.remote.empty() && !program.git.push)
    throw UsageError(
        "--push-to is for a file whose `git` block says `push when done`, or that has `mode: orchestrator`; "
        "leave it out");
  if (!consent.remote.empty() && settings.oversight.judge.enabled)
    throw UsageError("a judge rules only after the push; leave out --push-to, and push what you promote");
  if (const std::string& branch = program.git.branch;
      !consent.remote.empty() && !branch.empty() && !is_branch_name(branch))
    throw UsageError(policy::cite(branch) + " can't be the name of a branch; mend the file's `git` block");
  if (consent.repository.empty()) return;
  if (!program.git.pull_request)
    throw UsageError(
        "--open-pr is for a file whose `git` block says `open a pull request`, or that has `mode: "
        "orchestrator`; leave it out");
  if (consent.remote.empty()) throw UsageError("--open-pr needs a branch to be pushed; add --push-to REMOTE");
  require_forge(consent.repository);
}

std::string unconsented(const Program& program, const policy::PublishSettings& consent) {
  base::Strings lacking;
  if (program.git.push && consent.remote.empty())
    lacking.emplace_back("nothing is pushed without --push-to REMOTE");
  if (program.git.pull_request && consent.repository.empty())
    lacking.emplace_back("no pull request is opened without --open-pr OWNER/NAME");
  return base::join(lacking, ", and ");
}

std::string publish(Run& run, const std::string& commit) {
  const std::string branch = branch_name(run);
  push_result(run.engine(), commit, branch);
  run.record()["pushed"] = branch;
  std::string done = "pushed as " + branch;
  if (run.engine().settings().publish.repository.empty()) return done;
  const auto url = open_pull_request(run.engine(), run.program().name(), branch);
  if (!url) return done;
  run.record()["pull_request"] = *url;
  return done + ", with a pull request" + (url->empty() ? "" : " at " + *url);
}

}  // namespace bulkhead::runner::loopflow
