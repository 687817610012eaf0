#pragma once

#include "runner/agents/harness.h"

namespace bulkhead::runner {
namespace instructions {
struct Layout;
}

// How an agent's own terminal interface is started, as a difference from its row of the harness table.
struct Interface {
  std::string_view harness;
  base::Strings unattended_words;  // of that row's command, which are left out
  base::Strings flags;             // added to it
  std::string_view prompt_flag;    // comes just before the first message
  // A shell script that answers its opening questions ahead, once its own folder is furnished.
  std::string_view greeting;
  // The preselected answer to a question that no setting removes, as the screen has it.
  std::string_view first_choice;
  // Where that differs from the row's.
  const instructions::Layout* layout = nullptr;
};

// Throws policy::UsageError for an agent that has none, naming those that do.
const Interface& find_interface(std::string_view harness);

// Turns the unattended command in `launch` into the interface's.
void open_interface(const Interface& interface, Launch& launch);
void add_first_message(const Interface& interface, const std::string& prompt, Launch& launch);

}  // namespace bulkhead::runner
