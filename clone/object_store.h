#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "clone/content.h"
#include "clone/git.h"

namespace bulkhead::clone {

// The objects of one of bulkhead's git directories, named in hex. Writing starts no program. Reading keeps
// one `git cat-file` running, and checks each object against its name. Threads may share it.
class ObjectStore {
 public:
  struct Header {
    std::string type;
    std::size_t size = 0;
  };
  // `content` is empty for an object that is missing, of another type or beyond kMaxFileBytes.
  using Visitor = std::function<void(std::size_t index, std::optional<Content> content)>;

  ObjectStore(const base::Path& git_dir, ObjectFormat format);
  ~ObjectStore();

  ObjectFormat format() const { return format_; }
  std::size_t raw_id_size() const { return format_ == ObjectFormat::sha1 ? 20 : 32; }
  // Refuses what is no object name, before it can reach a command line.
  std::string checked_id(const std::string& id) const;

  std::optional<Header> header(const std::string& id);
  // Refuses an object that can't be had.
  std::string read(std::string_view type, const std::string& id);
  // The same for one that may be large. The content must not outlive this store.
  Content open(std::string_view type, const std::string& id);
  // Far faster than one read after another. `visit` must not read from this store.
  void read_each(std::string_view type, const base::Strings& ids, const Visitor& visit);
  // Ends the reading program, and frees its memory, until it is needed again.
  void rest();

  std::string id_of(std::string_view type, const Content& content) const;
  // The object appears whole or not at all.
  std::string write(std::string_view type, const Content& content);
  // Makes what was written survive a power cut.
  void sync();

 private:
  class Reader;

  Reader& reader();
  base::Hasher hasher_for(std::string_view type, std::uint64_t size) const;
  Content streamed(const Header& header, const std::string& id) const;
  void write_deflated(int fd, std::string_view type, const Content& content, const std::string& id) const;

  base::Path git_dir_;
  ObjectFormat format_;
  std::mutex reading_;
  std::unique_ptr<Reader> reader_;
  std::mutex writing_;
  std::set<base::Path> unsynced_;
};

std::string raw_id(std::string_view hex);

}  // namespace bulkhead::clone
