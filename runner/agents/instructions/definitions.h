#pragma once

// A skill, command, rule or sub-agent may have settings beside its text. They are read here and written anew,
// so that the agent's own parser meets only what was admitted.

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "base/text.h"

namespace bulkhead::runner::instructions {

struct Keys {
  base::Strings plain;
  // These approve tools, so they are dropped where the run has a list of its own.
  base::Strings granting;
  // opencode refuses to start unless they are maps.
  bool grants_are_maps = false;
};

struct Definition {
  base::Json settings = base::Json::object();
  std::string body;
  base::Strings dropped;  // keys

  // Always starts with front matter, so that no part of the body can be taken for it.
  std::string markdown() const;
};

Definition read_markdown(std::string_view text, const Keys& keys, bool may_grant);
// `body` is a TOML file with those of the admitted top-level keys that are strings. Nothing if it is
// malformed.
std::optional<Definition> read_toml(std::string_view text, const Keys& keys);
// JSON that may have comments and final commas. Null if it is malformed.
base::Json read_loose_json(std::string_view text);

}  // namespace bulkhead::runner::instructions
