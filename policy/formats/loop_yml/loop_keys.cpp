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
  for (const std::string path : k.value) {
    if (path.find(',') != std::string::npos)
      throw UsageError(cite(path) +
                       " looks like several files; put the list in brackets, as in [a.md, b.md]");
    k.run.context.include.push_back(repository_path(path));
  }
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
      {"setup", block("command"), "How dependencies are installed."},
      {"setup.allow", text().many(),
       "Hosts that set-up may reach, or the presets `npm`, `pypi`, `crates`, `go`, `maven`, `gradle` and "
       "`rubygems`, which serve the agent's downloads too. Needs trust.",
       lower_setup_hosts},
      {"loop.mode", word({"check_fixpoint", "task_list"}),
       "Iterate until the check passes (the default), or work through a plan.", lower_mode},
      {"loop.plan", text(), "The plan of a task list (`.small/plan.small.yml`).", lower_plan},
      {"loop.stateless", only(true), "Each iteration starts a fresh agent in a fresh zone."},
      always("loop.commit_each_iteration", true, "Each iteration's changes become a commit."),
  };
}

Keys context_keys() {
  return {
      recorded("context.token_estimator", text(),
               "no model's tokenizer is run; tokens are estimated from words and symbols, erring high"),
      {"context.count_bytes_as", only("utf8_chars"), "Text is measured in characters."},
      {"context.include", text().many(), "Files of the repository that every prompt shows.", lower_includes},
      {"context.relevant_files.strategy", word(kContextTiers), "The one way in which files are found.",
       [](KeyUse& k) { k.run.context.tiers = {k.text()}; }},
      {"context.relevant_files.diff_base", only("worktree_vs_head"),
       "Changed files are found from the work tree itself."},
      always("context.relevant_files.track_untracked", true, "New files count as changed."),
      {"context.relevant_files.escalation_tiers", word(kContextTiers).many(),
       "The ways to widen through, in order (all three).", lower_tiers},
      {"context.fallback.on_no_relevant_files", only("emit_minimal_context"),
       "With no file to show, the prompt still has the goal and the failure."},
      {"context.fallback.on_overflow", word(kOverflowChoices).or_word("split"),
       "What to do when the files do not fit (`summarize`).",
       [](KeyUse& k) { k.run.context.overflow = k.text() == "split" ? "split_task" : k.text(); }},
  };
}

}  // namespace

Keys loop_keys() {
  return joined({run_keys(), context_keys()});
}

}  // namespace bulkhead::policy
