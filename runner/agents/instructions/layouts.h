#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "runner/agents/instructions/definitions.h"

namespace bulkhead::runner::instructions {

// A folder of like things.
struct Shelf {
  enum class Kind { rules, skills, markdown, toml };

  Kind kind = Kind::markdown;
  // Where they go in the agent's own folder, and so where --agent-config has them.
  std::string name;
  Keys keys;
  base::Strings copied_from;  // folders of a repository that the agent is kept from reading
  base::Strings read_from;    // those that it reads by itself, which are only pinned
};

// An instruction file, such as CLAUDE.md.
struct Text {
  std::string staged_as;
  base::Strings names;      // in a folder of a repository
  base::Strings fallbacks;  // where it has none of those, the first of these
  bool copied = true;       // or else the agent reads a repository's by itself
};

// Where one agent program looks for instructions. Its switches against a repository's settings shut those out
// too, so they are copied to where it looks for its user's.
struct Layout {
  // What becomes of an instruction file in a folder beneath the one where the agent starts.
  enum class Nested { unread, read_by_agent, made_a_rule };

  std::vector<Text> texts;
  Nested nested = Nested::unread;
  bool has_imports = false;
  std::vector<Shelf> shelves;
  // A repository's folder for this agent, and its files elsewhere. What no shelf or text names is left out.
  std::string folder;
  base::Strings settings_files;
  // The globs of further instruction files that one of those names.
  base::Strings (*texts_named_in)(const base::Json& settings) = nullptr;
};

const Layout& claude_layout();
const Layout& codex_layout();
const Layout& opencode_layout();
const Layout& pi_layout();
const Layout& gemini_layout();

}  // namespace bulkhead::runner::instructions
