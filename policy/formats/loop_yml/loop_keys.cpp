// What the loop is, who works in it, and what the agent is told.

#include "policy/formats/loop_yml/key.h"

namespace bulkhead::policy {
namespace {

using namespace takes;

void lower_mode(KeyUse& k) {
  k.run.loop.plan = k.text() == "task_list" ? kDefaultPlan : "";
}

void lower_plan(KeyUse& k) {
  if (k.other("loop.mode") != "task_list") throw UsageError("a plan needs `mode: task_list`");
  k.run.loop.plan = repository_path(k.text());
}

void lower_agent_name(KeyUse& k) {
  k.into(k.run.loop.agent);
  k.run.loop.exec.clear();
}

void lower_agent_command(KeyUse& k) {
  if (!k.other("agent.name").is_null()) throw UsageError("give the agent a `name` or a `command`, not both");
  k.into(k.run.loop.exec);
  k.run.loop.agent.clear();
}

void lower_setup_hosts(KeyUse& k) {
  if (!k.value.empty() && k.other("setup.command").is_null())
    throw UsageError("add the `command` that needs it");
  k.request_hosts(Request::Kind::setup_host);
}

void lower_includes(KeyUse& k) {
  for (const auto& path : k.value) k.run.context.include.push_back(repository_path(path));
}

void lower_tiers(KeyUse& k) {
  k.into_nonempty(k.run.context.tiers);
  const auto& first = k.other("context.relevant_files.strategy");
  if (!first.is_null() && first != k.value[0]) throw UsageError("the first tier must be the `strategy`");
}

Keys run_keys() {
  return {
      {"version", only(1), "The version of this format."},
      {"agent", block("name"), "Who does the work."},
      {"agent.name", text(), "An agent program, such as `claude-code` or `codex`, as for `--agent`.",
       lower_agent_name},
      {"agent.command", text(), "A shell command as the agent, as for `--exec`.", lower_agent_command},
      {"agent.prompt", text(), "The agent's goal.", [](KeyUse& k) { k.into(k.run.loop.prompt); }},
      {"setup", block("command"), "How dependencies are installed."},
      {"setup.command", text(), "Runs in a zone at the start, and again when a manifest changes.",
       [](KeyUse& k) { k.into(k.run.loop.setup); }},
      {"setup.allow", text().many(),
       "Hosts that set-up may reach, or the presets `npm`, `pypi`, `crates`, `go` and `maven`. Needs trust.",
       lower_setup_hosts},
      {"services", text().many(), "Commands that start a server inside each zone, as for `--service`.",
       [](KeyUse& k) { k.add_to(k.run.zones.services); }},
      {"loop.name", text(), "Names the loop in the receipt.", [](KeyUse& k) { k.into(k.run.loop.name); }},
      {"loop.mode", word({"check_fixpoint", "task_list"}),
       "Iterate until the check passes (the default), or work through a plan.", lower_mode},
      {"loop.plan", text(), "The plan of a task list (`.small/plan.small.yml`).", lower_plan},
      {"loop.max_iterations", integer(1), "Stop after this many iterations (10).",
       [](KeyUse& k) { k.into(k.run.loop.max_iterations); }},
      {"loop.max_duration", duration(), "Stop after this much running time.",
       [](KeyUse& k) { k.into(k.run.loop.max_duration); }},
      {"loop.step_timeout", duration(), "The time that one step may take (30m).",
       [](KeyUse& k) { k.into(k.run.zones.limits.step_timeout); }},
      {"loop.stateless", only(true), "Each iteration starts a fresh agent in a fresh zone."},
      {"loop.commit_each_iteration", only(true), "Each iteration's changes become a commit."},
  };
}

Keys context_keys() {
  return {
      {"context.builder", text(), "A command, run in the exec zone, whose output joins the prompt.",
       [](KeyUse& k) { k.into(k.run.context.builder); }},
      {"context.max_tokens", integer(1), "The ceiling of the whole prompt (16000).",
       [](KeyUse& k) { k.into(k.run.context.max_tokens); }},
      {"context.token_estimator", only("tokenizer"),
       "Tokens are estimated from the text's words and symbols, erring high."},
      {"context.token_divisor_fallback", number(0.25, 100),
       "No estimate is below the number of characters divided by this (3.3).",
       [](KeyUse& k) { k.into(k.run.context.chars_per_token); }},
      {"context.count_bytes_as", only("utf8_chars"), "Text is measured in characters."},
      {"context.include", text().many(), "Files of the repository that every prompt shows.", lower_includes},
      {"context.relevant_files.strategy", word(kContextTiers), "The one way in which files are found.",
       [](KeyUse& k) { k.run.context.tiers = {k.text()}; }},
      {"context.relevant_files.diff_base", only("worktree_vs_head"),
       "Changed files are found from the work tree itself."},
      {"context.relevant_files.track_untracked", only(true), "New files count as changed."},
      {"context.relevant_files.escalation_tiers", word(kContextTiers).many(),
       "The ways to widen through, in order (all three).", lower_tiers},
      {"context.relevant_files.widen_after_no_progress_iters", integer(1),
       "Add the next tier after this many iterations without progress (1).",
       [](KeyUse& k) { k.into(k.run.context.widen_after); }},
      {"context.fallback.on_no_relevant_files", only("emit_minimal_context"),
       "With no file to show, the prompt still has the goal and the failure."},
      {"context.fallback.on_overflow", word(kOverflowChoices).or_word("split"),
       "What to do when the files do not fit (`summarize`).",
       [](KeyUse& k) { k.run.context.overflow = k.text() == "split" ? "split_task" : k.text(); }},
      {"context.fallback.never_fatal", boolean(), "Go on without a builder that fails (true).",
       [](KeyUse& k) { k.into(k.run.context.never_fatal); }},
  };
}

}  // namespace

Keys loop_keys() {
  return joined({run_keys(), context_keys()});
}

}  // namespace bulkhead::policy
