#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::clone {
class Repository;
}

namespace bulkhead::runner::instructions {

inline constexpr std::size_t kFileLimit = 4 << 20;

struct File {
  std::string bytes;
  bool executable = false;
};

// A tree that instructions come from. A "real" path is one that `resolve` gave.
class Source {
 public:
  virtual ~Source() = default;

  // What the receipt calls it.
  virtual std::string_view name() const = 0;
  // What a message, or the agent, calls one of its paths.
  virtual std::string shown(const std::string& path) const = 0;
  // Follows symbolic links from the top. Nothing for what is missing, or out of this source's reach.
  virtual std::optional<std::string> resolve(const std::string& path) const = 0;
  // The names in a folder, in order; none for a file.
  virtual base::Strings children(const std::string& real) const = 0;
  // Nothing for a folder, a special file, or one over the limit.
  virtual std::optional<File> read(const std::string& real) const = 0;
  // Whether it may be shown to an agent. `skill` is the real folder of the skill that it is part of, if any.
  // `as_toml`: only a few of its keys would be.
  virtual bool may_show(const std::string& real, const std::string& skill, bool as_toml) const = 0;
  // The path from the top that an import of "/..." or "~/..." means, if it lies beneath the top.
  virtual std::optional<std::string> from_top(const std::string& absolute) const = 0;
  // The folders, at any depth, that hold something at this relative path. The top is "".
  virtual base::Strings folders_with(const std::string& path) const = 0;
  // The files whose paths match.
  virtual base::Strings matching(const std::string& glob) const = 0;
};

std::unique_ptr<Source> commit_source(clone::Repository& repository, const std::string& commit);
// Throws policy::UsageError unless it is a folder.
std::unique_ptr<Source> operators_source(const base::Path& folder);

// Either part may be empty.
std::string path_in(std::string_view folder, std::string_view path);

}  // namespace bulkhead::runner::instructions
