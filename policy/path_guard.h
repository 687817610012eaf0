#pragma once

#include <string_view>

#include "base/text.h"

namespace bulkhead::policy {

// Patterns are read as in .gitignore: one with a slash before its end starts at the top of the repository,
// any other matches at any depth, and one that matches a folder covers all within it.
struct BlockedPaths {
  base::Strings blocked;
  base::Strings unblocked;
  base::Strings allow_new;  // blocked files that may be added, though existing ones may not change

  // A loop file's own exceptions. They lift only what is not among `operators`, the operator's part of
  // `blocked`.
  base::Strings file_unblocked;
  base::Strings file_allow_new;
  base::Strings operators;
  base::Strings loop_file;   // a change to it needs review
  bool block_tests = false;  // adds guarded_by_request() to `blocked` when a run starts

  static base::Strings test_patterns();
  // Tests, and what deploys or configures the project.
  static base::Strings guarded_by_request();

  bool blocks(std::string_view file) const;
  bool forbids(std::string_view file, bool added) const;
  // Whether changes there need no review. Only the operator can say so of a file that runs on a host.
  bool accepts(std::string_view file, bool runs_on_host = false) const;
  bool is_loop_file(std::string_view file) const;
  // The outermost folders around `files` in which nothing at all may change.
  base::Strings sealed_folders(const base::Strings& files) const;
};

// Whether a change to this file means that dependencies must be installed again.
bool is_manifest(std::string_view file);
// Whether an installer writes this file, to pin what a manifest asks for.
bool is_lockfile(std::string_view file);
// Whether this file has a say in what a check builds or runs.
bool steers_the_check(std::string_view file);

}  // namespace bulkhead::policy
