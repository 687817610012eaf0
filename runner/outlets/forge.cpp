#include "runner/outlets/forge.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "base/json.h"
#include "base/subprocess.h"
#include "policy/formats/loop_file/diagnostic.h"
#include "policy/formats/loopflow/program.h"
#include "policy/halt.h"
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

// A run's repository is bare, and git may be set to find no such one by itself.
const char* place_flag(const base::Path& repository) {
  return exists(repository / ".git") ? "-C" : "--git-dir";
}

// Empty when git has no answer.
std::string ask_git(const base::Path& source, base::Strings question) {
  if (source.empty()) return "";
  question.insert(question.begin(), {"-C", source});
  const base::Completed answer = operators_git(std::move(question));
  return answer.status == 0 ? std::string(base::trim(answer.out)) : "";
}

// Git does this in a hook, and none is run here.
void push_large_files(const base::Path& from, const Remote& remote, const std::string& commit) {
  const auto git = [&](base::Strings arguments) {
    arguments.insert(arguments.begin(), {place_flag(from), from});
    return operators_git(std::move(arguments));
  };
  if (git({"grep", "-q", "filter=lfs", commit, "--", ":(glob)**/.gitattributes"}).status != 0) return;
  // git-lfs fails where there is no ref at all, as in a run's repository. HEAD must not lead to the commit,
  // or the agent's .lfsconfig would choose the server.
  const std::string ref = "refs/bulkhead/pushing";
  const bool lacks_refs = git({"show-ref", "--quiet"}).status != 0;
  if (lacks_refs) git({"update-ref", ref, commit});
  const auto pushed = git({"lfs", "push", remote.url, commit});
  if (lacks_refs) git({"update-ref", "-d", ref});
  if (pushed.status == 0) return;
  throw Halt(HaltReason::execution_failure,
             "the result's LFS content could not be pushed, so nothing was. git said: " +
                 std::string(base::trim(pushed.err)));
}

bool is_forge_name(std::string_view name) {
  return name.find_first_not_of('.') != std::string_view::npos &&
         std::ranges::all_of(name, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
         });
}

}  // namespace

Remote find_remote(const base::Path& source, const std::string& name) {
  Remote remote{name, name};
  if (name.find_first_of("/:") == std::string::npos) {
    remote.url = ask_git(source, {"remote", "get-url", "--push", "--", name});
    if (remote.url.empty())
      throw Halt(HaltReason::workspace_invalid,
                 "the repository has no remote " + name + "; add it with `git remote add`");
    if (remote.url.find(':') == std::string::npos) remote.url = source / remote.url;
    remote.as_named = ask_git(source, {"config", "remote." + name + ".pushurl"});
    if (remote.as_named.empty()) remote.as_named = ask_git(source, {"config", "remote." + name + ".url"});
  }
  host::check_push(remote.url);
  return remote;
}

bool is_branch_name(const std::string& name) {
  return operators_git({"check-ref-format", "refs/heads/" + name}).status == 0;
}

void require_pushable(const std::string& branch) {
  if (policy::loopflow::is_protected_branch(branch))
    throw Halt(HaltReason::workspace_invalid,
               "nothing is pushed to " + policy::cite(branch) + "; name another branch");
}

std::string tip_of(const base::Path& source, const std::string& branch) {
  return ask_git(source, {"show-ref", "--verify", "--hash", "refs/heads/" + branch});
}

void push_new_branch(const base::Path& from, const Remote& remote, const std::string& commit,
                     const std::string& branch) {
  require_pushable(branch);
  push_large_files(from, remote, commit);
  const std::string ref = "refs/heads/" + branch;
  // An empty lease means that the branch must be new, so one that exists is never moved.
  const auto pushed =
      operators_git({place_flag(from), from, "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no",
                     "--force-with-lease=" + ref + ":", "--", remote.url, commit + ":" + ref});
  if (pushed.status == 0) return;
  throw Halt(HaltReason::execution_failure,
             fmt::format("the result could not be pushed as the new branch {}. git said: {}",
                         policy::cite(branch), base::trim(pushed.err)));
}

std::optional<std::string> fetch_commit(const base::Path& into, const std::string& url,
                                        const std::string& commit) {
  const auto fetched = operators_git({"-c", "fetch.fsckObjects=true", "--git-dir", into, "fetch", "--quiet",
                                      "--depth=1", "--no-tags", "--no-auto-gc", "--recurse-submodules=no",
                                      "--", url, commit + ":refs/heads/pinned"});
  return fetched.status == 0 ? std::nullopt : std::optional<std::string>(base::trim(fetched.err));
}

void require_forge(const std::string& repository) {
  const auto parts = base::split(repository, '/');
  if (parts.size() != 2 || !std::ranges::all_of(parts, is_forge_name))
    throw policy::UsageError("--open-pr " + policy::cite(repository) +
                             ": write the repository as OWNER/NAME");
  github_post(repository, "pulls");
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

std::string request_pull(const Proposal& request, const policy::EgressSettings& egress) {
  const WebPost post = github_post(request.repository, "pulls");
  // Gitea and Forgejo know a draft by its title.
  const bool by_title = request.draft && post.url.find("/api/v1/repos/") != std::string::npos;
  return post_json(post,
                   {{"title", (by_title ? "WIP: " : "") + request.title},
                    {"head", pull_request_head(request.remote.as_named, request.repository, request.branch)},
                    {"base", request.base.empty() ? "main" : request.base},
                    {"body", request.body},
                    {"draft", request.draft}},
                   egress);
}

}  // namespace bulkhead::runner
