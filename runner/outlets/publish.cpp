#include "runner/outlets/publish.h"

#include "runner/outlets/forge.h"

namespace bulkhead::runner {
namespace {

Remote remote_of(const Engine& engine) {
  return find_remote(engine.source(), engine.settings().publish.remote);
}

// What was found is on record, since a later session may no longer know the credential.
void clear_credentials(Engine& engine, const std::string& commit) {
  const auto found = engine.choose<records::CredentialsFound>([&] {
    const records::CredentialsFound now{commit, engine.credentials_in(commit)};
    return now.places.empty() ? std::nullopt : std::optional(now);
  });
  if (!found) return;
  const GateAnswer answer = engine.gate(
      {"the result seems to hold a credential (" + found->places.front() + "); push it all the same?"});
  if (!answer.approved)
    throw policy::Halt(policy::HaltReason::reviewer_rejected, answer.reviewer + " refused the push");
}

}  // namespace

// Repeating it changes nothing, so a crash during it needs no gate.
void push_result(Engine& engine, const std::string& commit, const std::string& branch) {
  clear_credentials(engine, commit);
  engine.effect([&] {
    engine.sync();
    try {
      push_new_branch(engine.run().repository(), remote_of(engine), commit, branch);
    } catch (const policy::Halt& halt) {
      throw policy::Halt(halt.reason(),
                         "the goal is met, but " + std::string(halt.what()) + "\n`resume` tries again");
    }
    return records::Pushed{branch, commit};
  });
}

std::optional<std::string> open_pull_request(Engine& engine, const std::string& title,
                                             const std::string& branch) {
  if (engine.outward(records::PullRequestStarted{branch}, records::PullRequest::kType,
                     "the opening of a pull request"))
    return std::nullopt;
  const auto post = [&] {
    const policy::RunSettings& settings = engine.settings();
    return records::PullRequest{request_pull(
        {settings.publish.repository, remote_of(engine), branch, engine.repository().branch(), title,
         "The result of bulkhead run " + engine.run().id() + ", whose receipt is signed."},
        settings.egress)};
  };
  return engine.effect(post).url;
}

}  // namespace bulkhead::runner
