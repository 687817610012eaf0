#include "runner/loops/loopflow/publish.h"

#include <cctype>

#include <fmt/format.h>

#include "base/subprocess.h"
#include "policy/formats/loop_file/diagnostic.h"
#include "runner/host/admission.h"
#include "runner/notify/post.h"

namespace bulkhead::runner::loopflow {
namespace {

using base::Json;
using policy::Halt;
using policy::HaltReason;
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
  const std::string source = load_json(engine.run().summary())["source"];
  const auto found = source.empty()
                         ? base::Completed{.status = 1}
                         : operators_git({"-C", source, "remote", "get-url", "--push", "--", remote});
  if (found.status != 0)
    throw Halt(HaltReason::workspace_invalid,
               "the repository has no remote " + remote + "; add it, and `resume`");
  const std::string url(base::trim(found.out));
  return url.find(':') == std::string::npos ? (base::Path(source) / url).string() : url;
}

// Repeating it changes nothing, so a crash during it needs no gate.
void push(Engine& engine, const std::string& commit, const std::string& branch) {
  engine.effect("pushed", [&] {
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
    return Json{{"branch", branch}, {"commit", commit}};
  });
}

std::string post_pull_request(const Run& run, const std::string& branch) {
  const Engine& engine = run.engine();
  const std::string& base_branch = engine.repository().branch();
  const Json request{
      {"title", run.program().name()},
      {"head", branch},
      {"base", base_branch.empty() ? "main" : base_branch},
      {"body", "The result of bulkhead run " + engine.run().id() + ", whose receipt is signed."}};
  const auto reply = base::parse_json(post_json(github_post(engine.settings().publish.repository, "pulls"),
                                                request, engine.settings().egress));
  return reply && reply->contains("html_url") && (*reply)["html_url"].is_string()
             ? reply->value("html_url", "")
             : "";
}

// Nothing if a person chose not to try again.
std::optional<std::string> open_pull_request(Run& run, const std::string& branch) {
  Engine& engine = run.engine();
  for (;;) {
    engine.note("pull_request_started", {{"branch", branch}});
    engine.sync();
    const bool may_exist = engine.replayed();
    const Json opened = engine.effect("pull_request", [&] {
      return may_exist ? Json{{"unfinished", true}} : Json{{"url", post_pull_request(run, branch)}};
    });
    if (opened.contains("url")) return opened["url"].get<std::string>();
    if (!engine.gate({.question = "the pull request may have been opened already; approve to send it again"})
             .approved)
      return std::nullopt;
  }
}

}  // namespace

void vet_publishing(const Program& program, const policy::RunSettings& settings) {
  const policy::PublishSettings& consent = settings.publish;
  if (!consent.remote.empty() && !program.git.push)
    throw UsageError("--push-to is for a file whose `git` block says `push when done`; leave it out");
  if (!consent.remote.empty() && settings.oversight.judge.enabled)
    throw UsageError("a judge rules only after the push; leave out --push-to, and push what you promote");
  if (const std::string& branch = program.git.branch;
      !consent.remote.empty() && !branch.empty() &&
      operators_git({"check-ref-format", "refs/heads/" + branch}).status != 0)
    throw UsageError(policy::cite(branch) + " can't be the name of a branch; mend the file's `git` block");
  if (consent.repository.empty()) return;
  if (!program.git.pull_request)
    throw UsageError("--open-pr is for a file whose `git` block says `open a pull request`; leave it out");
  if (consent.remote.empty()) throw UsageError("--open-pr needs a branch to be pushed; add --push-to REMOTE");
  github_post(consent.repository, "pulls");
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
  push(run.engine(), commit, branch);
  run.record()["pushed"] = branch;
  std::string done = "pushed as " + branch;
  if (run.engine().settings().publish.repository.empty()) return done;
  const auto url = open_pull_request(run, branch);
  if (!url) return done;
  run.record()["pull_request"] = *url;
  return done + ", with a pull request" + (url->empty() ? "" : " at " + *url);
}

}  // namespace bulkhead::runner::loopflow
