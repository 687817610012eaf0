#pragma once

#include <map>
#include <optional>
#include <string>

#include "clone/trees.h"

namespace bulkhead::clone {

// Where one of the user's repositories keeps its parts.
struct Location {
  base::Path top;
  base::Path git_dir;     // with this work tree's HEAD and index
  base::Path common_dir;  // with the objects
  ObjectFormat format = ObjectFormat::sha1;
  bool bare = false;

  // Refuses a repository that git does not find or trust.
  static Location of(const base::Path& top);

  // The object that a name stands for.
  std::optional<std::string> resolve(const std::string& name) const;
  // Empty when HEAD is detached.
  std::string current_branch() const;
  // Those of its settings whose keys match, as data.
  std::map<std::string, std::string> settings(const std::string& key_regex) const;
};

// Whether it was cloned with a filter, and so may lack objects.
bool is_partial(const Location& source);

// A temporary git directory that borrows a source's objects and nothing else: no config, ref or hook. Git
// writes its own temporary files here too, so the source stays as it is.
class Borrower {
 public:
  explicit Borrower(const Location& source,
                    const base::Path& parent = std::filesystem::temp_directory_path());

  const base::Path& dir() const { return scratch_.path(); }
  const Git& git() const { return git_; }

 private:
  base::TempDir scratch_;
  Git git_;
};

// The pairs in the output of `git config -z`.
std::map<std::string, std::string> parse_config_listing(std::string_view listing);

}  // namespace bulkhead::clone
