#pragma once

#include <string_view>

#include "policy/formats/loopflow/statements.h"

// The parts of `.loop` lines, each read into its JSON IR. All throw SyntaxError at the statement given.
namespace bulkhead::policy::loopflow {

base::Json read_predicate(std::string_view text, const Statement& at);
// What follows `check:`, which may also be a bare command.
base::Json read_check(std::string_view text, const Statement& at);
base::Json read_condition(std::string_view text, const Statement& at);
base::Json read_actions(std::string_view text, const Statement& at);
base::Json read_cycle(std::string_view text, const Statement& at);
base::Json read_models(std::string_view text, const Statement& at, Document& document);
base::Json read_hook(const Statement& statement);

// "edit" for "Edits", and so on. A word that is no known class is only lower-cased.
std::string action_class(std::string_view word);

base::Json read_git(Block lines, Document& document);
base::Json read_observe(Block lines, Document& document);
base::Json read_sandbox(Block lines, Document& document);

}  // namespace bulkhead::policy::loopflow
