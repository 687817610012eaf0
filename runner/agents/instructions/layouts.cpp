#include "runner/agents/instructions/layouts.h"

#include "runner/record/field.h"

namespace bulkhead::runner::instructions {
namespace {

using enum Shelf::Kind;

// None of the lists of keys has one that picks a model, or starts a hook or a server.
Keys skill_keys() {
  return {.plain = {"name", "description", "when_to_use", "argument-hint", "arguments", "paths", "context",
                    "agent", "effort", "disable-model-invocation", "user-invocable", "disallowed-tools",
                    "license", "compatibility", "metadata", "version", "author", "tags"},
          .granting = {"allowed-tools"}};
}

}  // namespace

const Layout& claude_layout() {
  static const Layout layout{
      .texts = {{"CLAUDE.md", {"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"}, {"AGENTS.md"}}},
      .nested = Layout::Nested::made_a_rule,
      .has_imports = true,
      .shelves = {{rules, "rules", {{"paths", "description"}}, {".claude/rules"}},
                  {skills, "skills", skill_keys(), {".claude/skills"}},
                  {markdown, "commands", skill_keys(), {".claude/commands"}},
                  {markdown,
                   "agents",
                   {{"name", "description", "tools", "disallowedTools", "skills", "maxTurns", "effort",
                     "background", "color"}},
                   {".claude/agents"}}},
      .folder = ".claude",
      .settings_files = {".mcp.json"}};
  return layout;
}

const Layout& codex_layout() {
  static const Layout layout{
      .texts = {{"AGENTS.md", {}, {"AGENTS.override.md", "AGENTS.md"}, false}},
      .shelves = {{skills, "skills", skill_keys(), {}, {".agents/skills", ".codex/skills"}},
                  {toml,
                   "agents",
                   {{"name", "description", "developer_instructions", "model_reasoning_effort"}},
                   {".codex/agents"}}},
      .folder = ".codex"};
  return layout;
}

const Layout& opencode_layout() {
  static const Layout layout{
      .texts = {{"AGENTS.md", {}, {"AGENTS.md", "CLAUDE.md", "CONTEXT.md"}}},
      .nested = Layout::Nested::read_by_agent,
      .shelves = {{skills,
                   "skills",
                   skill_keys(),
                   {".opencode/skills", ".opencode/skill"},
                   {".claude/skills", ".agents/skills"}},
                  {markdown,
                   "commands",
                   {{"description", "agent", "subtask"}},
                   {".opencode/commands", ".opencode/command"}},
                  {markdown,
                   "agents",
                   {{"name", "description", "mode", "hidden", "steps", "temperature", "top_p"},
                    {"tools", "permission"},
                    true},
                   {".opencode/agents", ".opencode/agent"}}},
      .folder = ".opencode",
      .settings_files = {"opencode.json", "opencode.jsonc", ".opencode/opencode.json",
                         ".opencode/opencode.jsonc"},
      .texts_named_in = [](const base::Json& settings) { return Field(settings)["instructions"].texts(); }};
  return layout;
}

const Layout& pi_layout() {
  static const Layout layout{
      .texts = {{"AGENTS.md", {}, {"AGENTS.override.md", "AGENTS.md", "CLAUDE.md"}, false},
                {"SYSTEM.md", {".pi/SYSTEM.md"}},
                {"APPEND_SYSTEM.md", {".pi/APPEND_SYSTEM.md"}}},
      .shelves = {{skills, "skills", skill_keys(), {".pi/skills", ".agents/skills"}},
                  {markdown, "prompts", {{"description", "argument-hint"}}, {".pi/prompts"}}},
      .folder = ".pi"};
  return layout;
}

const Layout& gemini_layout() {
  static const Layout layout{
      .texts = {{"GEMINI.md", {"GEMINI.md"}, {}, false}},
      .nested = Layout::Nested::read_by_agent,
      .has_imports = true,
      .shelves = {{skills, "skills", skill_keys(), {}, {".agents/skills", ".gemini/skills"}},
                  {toml, "commands", {{"description", "prompt"}}, {}, {".gemini/commands"}},
                  {markdown,
                   "agents",
                   {{"name", "description", "display_name", "tools", "temperature", "max_turns",
                     "timeout_mins"}},
                   {".gemini/agents"}}},
      .folder = ".gemini",
      .settings_files = {".gemini/settings.json"},
      .texts_named_in = [](const base::Json& settings) {
        const Field names = Field(settings)["context"]["fileName"];
        return names.json().is_string() ? base::Strings{names.text()} : names.texts();
      }};
  return layout;
}

}  // namespace bulkhead::runner::instructions
