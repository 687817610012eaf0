#include "runner/outlets/publish.h"

#include <fmt/format.h>

#include "base/subprocess.h"
#include "policy/formats/loop_file/diagnostic.h"
#include "policy/formats/loopflow/program.h"
#include "runner/host/admission.h"
#include "runner/outlets/post.h"

namespace bulkhead::runner {
namespace {

using policy::Halt;
using policy::HaltReason;

// With the operator's variables and own config, which is where their credentials are.
base::Completed operators_git(base::Strings arguments) {
  arguments.insert(arguments.begin(), {"git", "-c", "core.hooksPath=/dev/null"});
  base::Environment env = base::own_environment();
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY"}) env.erase(name);
  env["GIT_TERMINAL_PROMPT"] = "0";
  return base::run({.argv = std::move(arguments), .env = env}, {.timeout = std::chrono::minutes(30)});
}

std::string remote_url(const Engine& engine) {
  const std::string& remote = engine.settings().publish.remote;
  if (remote.find_first_of("/:") != std::string::npos) return remote;
  const std::string& source = engine.source();
  const auto found = source.empty()
                         ? base::Completed{.status = 1}
                         : operators_git({"-C", source, "remote", "get-url", "--push", "--", remote});
  if (found.status != 0)
    throw Halt(HaltReason::workspace_invalid,
               "the repository has no remote " + remote + "; add it, and `resume`");
  const std::string url(base::trim(found.out));
  return url.find(':') == std::string::npos ? (base::Path(source) / url).string() : url;
}

}  // namespace

bool is_branch_name(const std::string& name) {
  return operators_git({"check-ref-format", "refs/heads/" + name}).status == 0;
}

// Repeating it changes nothing, so a crash during it needs no gate.
void push_result(Engine& engine, const std::string& commit, const std::string& branch) {
  engine.effect([&] {
    const std::string ref = "refs/heads/" + branch;
    if (policy::loopflow::is_protected_branch(branch))
      throw Halt(HaltReason::workspace_invalid,
                 "nothing is pushed to " + policy::cite(branch) + "; name another branch");
    const std::string url = remote_url(engine);
    host::check_push(url);
    engine.sync();
    // An empty lease means that the branch must be new, so the file can't choose to move one that exists.
    const auto pushed =
        operators_git({"--git-dir", engine.run().repository(), "push", "--quiet", "--no-follow-tags",
                       "--force-with-lease=" + ref + ":", "--", url, commit + ":" + ref});
    if (pushed.status != 0) {
      throw Halt(
          HaltReason::execution_failure,
          fmt::format("the goal is met, but the result could not be pushed as the new branch {}; `resume` "
                      "tries again. git said: {}",
                      policy::cite(branch), base::trim(pushed.err)));
    }
    return records::Pushed{branch, commit};
  });
}

std::string pull_request_head(std::string_view url, std::string_view repository, const std::string& branch) {
  if (url.starts_with('/') || url.starts_with("file:") || url.find(':') == std::string_view::npos)
    return branch;
  while (url.ends_with('/')) url.remove_suffix(1);
  // Both https://host/OWNER/NAME and git@host:OWNER/NAME.
  const std::string_view parent = url.substr(0, url.rfind('/'));
  const std::string owner(parent.substr(parent.find_last_of("/:") + 1));
  const bool is_fork = base::to_lower(owner) != base::to_lower(repository.substr(0, repository.find('/')));
  return is_fork ? owner + ":" + branch : branch;
}

std::optional<std::string> open_pull_request(Engine& engine, const std::string& title,
                                             const std::string& branch) {
  if (engine.outward(records::PullRequestStarted{branch}, records::PullRequest::kType,
                     "the opening of a pull request"))
    return std::nullopt;
  const std::string& base_branch = engine.repository().branch();
  const auto post = [&] {
    const policy::RunSettings& settings = engine.settings();
    const base::Json request{
        {"title", title},
        {"head", pull_request_head(remote_url(engine), settings.publish.repository, branch)},
        {"base", base_branch.empty() ? "main" : base_branch},
        {"body", "The result of bulkhead run " + engine.run().id() + ", whose receipt is signed."}};
    return records::PullRequest{
        post_json(github_post(settings.publish.repository, "pulls"), request, settings.egress)};
  };
  return engine.effect(post).url;
}

}  // namespace bulkhead::runner
