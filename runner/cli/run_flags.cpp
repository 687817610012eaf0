#include "runner/cli/run_flags.h"

#include "policy/halt.h"
#include "runner/agents/harness.h"
#include "runner/cli/egress_flags.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/model_flags.h"
#include "runner/cli/oversight_flags.h"
#include "runner/cli/run_choice.h"
#include "runner/cli/zone_flags.h"
#include "zones/container/names.h"

namespace bulkhead::runner {
namespace {

void add_guard_flags(Invocation& call, policy::RunSettings& settings) {
  call.group("Guards");
  call.list("--blocked-path", "GLOB", add_text(settings.paths.blocked),
            "Block this too, besides tests, infra/ and .env");
  call.list("--unblock", "GLOB", add_text(settings.paths.unblocked), "Let the agent change this");
  call.list("--allow-new", "GLOB", add_text(settings.paths.allow_new),
            "Let the agent add blocked files, but not change them");
  call.flag("--expect-red", settings.check.expect_red, "Refuse to start if the check is already green");
  call.option("--failures-cmd", "CMD", set_text(settings.check.failures_command),
              "Prints failing tests, one a line; an iteration that adds one is reverted");
  call.option("--integrity-cmd", "CMD", set_text(settings.check.integrity_command),
              "Prints all tests, one a line; none may disappear");
}

void add_publish_flags(Invocation& call, policy::PublishSettings& publish) {
  call.group("Publishing");
  const auto set_remote = [&publish](const std::string& text) {
    // A resumed run may start in another folder.
    const bool is_path = text_value(text).find('/') < text.find(':') || text.starts_with('.');
    publish.remote = is_path ? std::filesystem::absolute(text).string() : text;
  };
  call.option("--push-to", "REMOTE", set_remote,
              "Let a LoopFlow file push its result there, as a new branch");
  call.option("--open-pr", "OWNER/NAME", set_text(publish.repository),
              "Let it open a pull request on GitHub, with $GITHUB_TOKEN");
}

void add_cap_flags(Invocation& call, policy::LoopSettings& loop) {
  call.option(
      "--max-iterations", "N", [&loop](const auto& text) { loop.max_iterations = count_value(text); },
      "Stop after this many iterations (10)");
  call.option(
      "--max-duration", "8h", [&loop](const auto& text) { loop.max_duration = duration_value(text); },
      "Stop after this much running time");
  call.option(
      "--no-progress-k", "N", [&loop](const auto& text) { loop.no_progress_k = count_value(text); },
      "Stop after this many iterations without progress (3)");
}

void add_loop_flags(Invocation& call, policy::RunSettings& settings) {
  policy::LoopSettings& loop = settings.loop;
  call.group("Loop");
  call.option("--agent", "AGENT", set_text(loop.agent),
              "The agent program, such as claude-code, codex or opencode");
  call.option("--prompt", "TEXT", set_text(loop.prompt), "The agent's goal");
  call.option("--exec", "CMD", set_text(loop.exec),
              "A shell command as the agent; it reads its prompt from standard input");
  add_check_flags(call, settings);
  call.list("--input", "NAME=VALUE", add_text(loop.inputs), "Set one of a LoopSpec file's inputs");
  call.list("--step-network", "STEP", add_text(loop.step_network),
            "Give that shell step of a LoopSpec file the allowlist, but no model");
  add_cap_flags(call, loop);
  call.option("--on-halt", "CMD", set_text(loop.on_halt),
              "Runs on the host at the end, reading the result as JSON");
  call.option(
      "--success-exit-code", "N",
      [&settings](const auto& text) { settings.success_exit_code = count_value(text, 0, 255); },
      "The exit status for success (0)");
  call.group("Check loops");
  call.option("--plan", "FILE", set_text(loop.plan), "Work through the tasks of this SMALL plan");
  call.option("--targeted-check", "CMD", set_text(settings.check.targeted_command),
              "A quicker check for each iteration; the full one runs before the run ends");
  call.option(
      "--context-tokens", "N",
      [&settings](const auto& text) { settings.context.max_tokens = tokens_value(text); },
      "The ceiling of each prompt (16000)");
  add_guard_flags(call, settings);
}

}  // namespace

void add_source_flags(Invocation& call, SourceFlags& source) {
  call.group("Source");
  add_workdir_flag(call);
  call.option("--repo", "DIR", set_text(source.repo), "The repository (default: the one around here)");
  call.option("--branch", "B", set_text(source.branch), "Start from this branch (default: HEAD)");
  call.flag("--no-repo", source.no_repo, "Start from an empty tree");
  const auto set_dirty = [&source](const std::string& choice) {
    if (choice != "include" && choice != "ignore") throw policy::UsageError("say include or ignore");
    source.dirty = choice;
  };
  call.option("--dirty", "include|ignore", set_dirty, "What to do with uncommitted changes");
}

std::optional<clone::Source> find_source(const SourceFlags& flags, const base::Path& loop_file) {
  if (!flags.no_repo) {
    const base::Path start = flags.repo.empty() ? "." : flags.repo;
    return clone::inspect_source({.start = weakly_canonical(absolute(start)),
                                  .branch = flags.branch,
                                  .dirty = flags.dirty,
                                  .exempt = loop_file});
  }
  if (!flags.repo.empty() || !flags.branch.empty() || !flags.dirty.empty()) {
    throw policy::UsageError("--no-repo starts from nothing, so leave out --repo, --branch and --dirty");
  }
  return std::nullopt;
}

void add_check_flags(Invocation& call, policy::RunSettings& settings) {
  call.option("--check", "CMD", set_text(settings.check.command),
              "The shell command that exits 0 once the work is done");
  call.option("--setup", "CMD", set_text(settings.loop.setup),
              "Installs dependencies: at the start, and when a manifest changes");
  call.list("--setup-allow", "HOST[:PORT]|PRESET", add_text(settings.egress.setup_allow),
            "What set-up may reach; the presets are npm, pypi, crates, go and maven");
}

void add_settings_flags(Invocation& call, policy::RunSettings& settings) {
  add_loop_flags(call, settings);
  add_zone_flags(call, settings.zones);
  add_egress_flags(call, settings.egress);
  add_model_flags(call, settings.model, settings.budget);
  add_oversight_flags(call, settings.oversight);
  add_publish_flags(call, settings.publish);
}

void complete_settings(policy::RunSettings& settings) {
  const policy::LoopSettings& loop = settings.loop;
  if (settings.check.command.empty() && loop.plan.empty()) {
    throw policy::UsageError(
        "a loop needs a check to tell it when to stop: add --check, as in --check \"npm test\", or "
        "`check.command` in a loop.yml, which `bulkhead init` writes");
  }
  if (loop.exec.empty() == loop.agent.empty()) {
    throw policy::UsageError(
        "name one agent: either --agent NAME with --prompt TEXT, or --exec CMD (in a loop.yml, `agent.name` "
        "or `agent.command`)");
  }
  if (loop.setup.empty() && !settings.egress.setup_allow.empty()) {
    throw policy::UsageError(
        "--setup-allow is for the --setup command; give one, or use --egress-allow for the agent");
  }
  zones::check_runtime_choice(settings.zones);
  if (settings.zones.in_containers()) {
    for (const auto zone : {policy::Zone::agent, policy::Zone::exec})
      zones::required_image(settings.zones, zone);
  }
  if (loop.agent.empty()) return;
  if (settings.model.provider.empty()) settings.model.provider = default_provider(loop.agent);
  // Finds what the harness can't do while nothing has been spent.
  plan_launch({.harness = loop.agent, .model_id = settings.model.model_id}, settings.model);
}

}  // namespace bulkhead::runner
