#pragma once

#include <map>
#include <span>

#include "runner/scan/yardstick/snapshot.h"

namespace bulkhead::runner::yardstick {

// Empty for the top of the repository.
std::string folder_of(std::string_view path);
// With its dot. Empty if there is none.
std::string_view extension_of(std::string_view path);
// Where `relative` leads from `folder`, without any "." or "..".
std::string joined(std::string_view folder, std::string_view relative);
bool is_within(std::string_view path, std::string_view folder);

// Looks files up in a commit.
class Tree {
 public:
  explicit Tree(Snapshot snapshot);

  const base::Strings& files() const { return snapshot_.files; }
  bool has(const std::string& path) const;
  // At any depth.
  std::span<const std::string> within(const std::string& folder) const;
  std::optional<std::string> read(const std::string& path) const;
  // Empty where `read` gives nothing.
  std::string text(const std::string& path) const { return read(path).value_or(""); }
  // The files that a runner started in `folder` may mean by a path, a dotted module or a class name.
  base::Strings meant_by(std::string_view written, const std::string& folder) const;

 private:
  base::Strings ending_with(const std::string& tail, const std::string& folder) const;

  Snapshot snapshot_;
  mutable std::multimap<std::string, const std::string*> by_stem_;  // filled when first needed
};

}  // namespace bulkhead::runner::yardstick
