#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>

#include "clone/trees.h"

namespace bulkhead::clone {

struct FileContent {
  Mode mode = Mode::file;
  Content bytes;  // for a link, its target
};

std::int64_t nanoseconds(const timespec& time);
// Whether a file is beyond the size that can be recorded.
bool is_too_large(const struct stat& info);

// The names in an open folder, in no order. It stops once there are more than a work tree may hold.
base::Strings list_names(int dir);

// Files beneath a folder that someone else may have arranged. No link is ever followed.
class Disk {
 public:
  // Writes files one after another, and opens a folder only once for those that follow each other in it.
  class Writer {
   public:
    explicit Writer(Disk& disk) : disk_(disk) {}

    void write(const std::string& path, Mode mode, const Content& content);

   private:
    Disk& disk_;
    std::string folder_;
    base::Fd dir_;
  };

  // What it creates belongs to `owner`, when there is one.
  explicit Disk(const base::Path& dir, std::optional<base::Owner> owner = std::nullopt);

  int root() const { return root_.get(); }

  std::optional<struct stat> status(const std::string& path) const;
  // Nothing unless a file or a link is there. Refuses one that is unreadable or too large.
  std::optional<FileContent> read(const std::string& path) const;

  // These replace whatever is in the way.
  void write(const std::string& path, Mode mode, const Content& content) {
    Writer(*this).write(path, mode, content);
  }
  void make_folder(const std::string& path);
  // Also removes the folders that this leaves empty.
  void remove(const std::string& path);

 private:
  base::Fd writable_folder(const std::string& path);
  // An empty name stands for `dir` itself, which may then be a file.
  void hand_over(int dir, const std::string& name) const;

  base::Fd root_;
  std::optional<base::Owner> owner_;
};

}  // namespace bulkhead::clone
