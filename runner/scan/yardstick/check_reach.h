#pragma once

#include "runner/scan/yardstick/tree.h"

namespace bulkhead::runner::yardstick {

// What a check's command leads to, through scripts, recipes and settings. Paths are the baseline's.
struct CheckReach {
  base::Strings test_scripts;  // that pass or fail the product themselves; the innermost first
  Identities drivers;          // other scripts that decide what runs
  Identities build_scripts;
  Identities settings;      // named by an option or by other settings: set-up files, plug-ins, stubs
  Identities selected;      // the files and folders that a test runner is told to look in
  Identities test_folders;  // those of the folders in which the runner loads every file
  Identities programs;
  bool mentions_doctests = false;
};

CheckReach follow_check(const Tree& baseline, const CheckFacts& check);

// The files that a runner's settings, which lie in `folder`, name as set-up files, plug-ins or stubs.
base::Strings files_named_by_settings(const Tree& tree, const std::string& folder, std::string_view text);
// The file that an option's or a setting's value names, as a path or a module.
std::optional<std::string> file_named(const Tree& tree, const std::string& folder, std::string_view value);

}  // namespace bulkhead::runner::yardstick
