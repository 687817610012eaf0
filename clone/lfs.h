#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "clone/content.h"

namespace bulkhead::clone {

// What git stores in place of a Git LFS file.
struct LfsPointer {
  static constexpr std::size_t kMaxBytes = 1024;

  static std::optional<LfsPointer> parse(const Content& blob);
  static LfsPointer of(const Content& content);
  std::string text() const;

  std::string sha256;
  std::size_t size = 0;
};

// The content of LFS files, laid out in a git directory as git-lfs does it.
class LfsStore {
 public:
  explicit LfsStore(base::Path git_dir) : git_dir_(std::move(git_dir)) {}

  bool holds(const LfsPointer& pointer) const;
  // Refuses, naming the file at `path`, content that is missing, too large or not what the pointer says.
  Content read(const LfsPointer& pointer, const std::string& path) const;
  LfsPointer write(const Content& content) const;
  // For content that the source never fetched. Work trees then show the pointer, as the source's does.
  void do_without(const LfsPointer& pointer) const;
  bool does_without(const LfsPointer& pointer) const;
  // The hashes of all such content, in order.
  base::Strings unfetched() const;

 private:
  base::Path place(const LfsPointer& pointer) const;

  base::Path git_dir_;
};

}  // namespace bulkhead::clone
