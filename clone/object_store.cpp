#include "clone/object_store.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "clone/deflater.h"
#include "clone/durability.h"
#include "clone/limits.h"

namespace bulkhead::clone {
namespace {

// So many requests fit the socket's buffer, so neither side can block the other.
constexpr std::size_t kRequestsInFlight = 256;

std::string object_prefix(std::string_view type, std::size_t size) {
  return std::string(type) + " " + std::to_string(size) + '\0';
}

void require_named_rightly(const base::Hasher& hasher, const std::string& id) {
  if (hasher.hex() != id) refuse("object " + id + " is corrupt; check the repository with `git fsck`");
}

bool same_content(const base::Path& draft, const base::Path& other) {
  std::error_code missing;
  const std::uintmax_t size = file_size(other, missing);
  const auto digest = [&](const base::Path& path) {
    return Content::of_file(base::open_file(path, O_RDONLY), size, path).sha256();
  };
  return !missing && size == file_size(draft) && digest(draft) == digest(other);
}

}  // namespace

class ObjectStore::Reader {
 public:
  explicit Reader(const base::Path& git_dir) {
    // Unlike a pipe, a socket can be written without the risk of SIGPIPE.
    std::array<int, 2> ends{};
    base::checked("socketpair",
                  [&] { return ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()); });
    const base::Fd theirs(ends[1]);
    replies_.reset(::fdopen(ends[0], "r"));
    if (!replies_) base::throw_errno("fdopen");
    base::Command command = Git::own(git_dir).command({"cat-file", "--batch-command", "--buffer"});
    command.in = command.out = theirs.get();
    child_ = base::Child(command);
  }

  void ask(const std::string& requests) {
    const std::string message = requests + "flush\n";
    for (std::string_view rest = message; !rest.empty();) {
      rest.remove_prefix(base::checked("ask git cat-file", [&] {
        return ::send(::fileno(replies_.get()), rest.data(), rest.size(), MSG_NOSIGNAL);
      }));
    }
  }

  std::optional<Header> next_header() {
    std::string line;
    char byte = 0;
    for (take(&byte, 1); byte != '\n'; take(&byte, 1)) line += byte;
    const auto words = base::split(line, ' ');
    const auto size = words.size() == 3 ? base::parse_number<std::size_t>(words[2]) : std::nullopt;
    if (!size) return std::nullopt;
    return Header{std::string(words[1]), *size};
  }

  std::string next_content(std::size_t size) {
    std::string content(size + 1, '\0');
    take(content.data(), content.size());
    content.pop_back();
    return content;
  }

  void pour_content(std::size_t size, const Content::Sink& sink) {
    std::string piece;
    for (std::size_t left = size; left > 0; left -= piece.size()) {
      piece.resize(std::min(left, kPieceBytes));
      take(piece.data(), piece.size());
      sink(piece);
    }
  }

 private:
  void take(char* into, std::size_t count) {
    for (std::size_t done = 0; done < count;) {
      ::clearerr_unlocked(replies_.get());
      done += ::fread_unlocked(into + done, 1, count - done, replies_.get());
      if (done < count && (::feof(replies_.get()) != 0 || errno != EINTR)) {
        refuse(
            "git could not read an object; check the repository with `git fsck`, and that git is 2.38 or "
            "newer");
      }
    }
  }

  std::unique_ptr<FILE, int (*)(FILE*)> replies_{nullptr, ::fclose};
  base::Child child_;
};

ObjectStore::ObjectStore(const base::Path& git_dir, ObjectFormat format)
    : git_dir_(git_dir), format_(format) {}

ObjectStore::~ObjectStore() = default;

std::string ObjectStore::checked_id(const std::string& id) const {
  if (id.size() != 2 * raw_id_size() || id.find_first_not_of("0123456789abcdef") != std::string::npos) {
    refuse(shown(id) + " is not the full name of a git object");
  }
  return id;
}

ObjectStore::Reader& ObjectStore::reader() {
  if (!reader_) reader_ = std::make_unique<Reader>(git_dir_);
  return *reader_;
}

void ObjectStore::rest() {
  const std::scoped_lock lock(reading_);
  reader_.reset();
}

std::optional<ObjectStore::Header> ObjectStore::header(const std::string& id) {
  const std::scoped_lock lock(reading_);
  reader().ask("info " + checked_id(id) + "\n");
  return reader().next_header();
}

std::string ObjectStore::read(std::string_view type, const std::string& id) {
  return open(type, id).whole();
}

Content ObjectStore::open(std::string_view type, const std::string& id) {
  std::optional<Content> found;
  read_each(type, {id}, [&](std::size_t, std::optional<Content> content) { found = std::move(content); });
  if (!found) refuse("the repository has no readable " + std::string(type) + " " + id);
  return std::move(*found);
}

void ObjectStore::read_each(std::string_view type, const base::Strings& ids, const Visitor& visit) {
  const std::scoped_lock lock(reading_);
  try {
    for (std::size_t index = 0, asked = 0; index < ids.size(); ++index) {
      if (index == asked) {
        std::string requests;
        for (; asked < std::min(ids.size(), index + kRequestsInFlight); ++asked) {
          requests += "contents " + checked_id(ids[asked]) + "\n";
        }
        reader().ask(requests);
      }
      const auto header = reader().next_header();
      const bool usable = header && header->type == type && header->size <= kMaxFileBytes;
      if (!usable || header->size > kMaxHeldBytes) {
        // The replies that are still on their way go with the reader.
        reader_.reset();
        asked = index + 1;
        visit(index, usable ? std::optional(streamed(*header, ids[index])) : std::nullopt);
        continue;
      }
      std::string content = reader().next_content(header->size);
      require_named_rightly(hasher_for(type, content.size()).update(content), ids[index]);
      visit(index, std::move(content));
    }
  } catch (...) {
    reader_.reset();
    throw;
  }
}

// Each reading has a git of its own, so that the content can be used at any time and more than once.
Content ObjectStore::streamed(const Header& header, const std::string& id) const {
  return {header.size, [this, header, id](const Content::Sink& sink) {
            Reader own(git_dir_);
            own.ask("contents " + id + "\n");
            if (!own.next_header()) refuse("the repository has no readable " + header.type + " " + id);
            base::Hasher hasher = hasher_for(header.type, header.size);
            own.pour_content(header.size, [&](std::string_view piece) {
              hasher.update(piece);
              sink(piece);
            });
            require_named_rightly(hasher, id);
          }};
}

base::Hasher ObjectStore::hasher_for(std::string_view type, std::uint64_t size) const {
  base::Hasher hasher(format_);
  hasher.update(object_prefix(type, size));
  return hasher;
}

std::string ObjectStore::id_of(std::string_view type, const Content& content) const {
  base::Hasher hasher = hasher_for(type, content.size());
  content.pour([&](std::string_view piece) { hasher.update(piece); });
  return hasher.hex();
}

void ObjectStore::write_deflated(int fd, std::string_view type, const Content& content,
                                 const std::string& id) const {
  Deflater deflater(content.size(), [&](std::string_view piece) { base::write_all(fd, piece); });
  deflater.feed(object_prefix(type, content.size()));
  if (const auto bytes = content.held()) {
    deflater.feed(*bytes);
  } else {
    // This is a second reading, which need not give the bytes that `id` was made from.
    base::Hasher hasher = hasher_for(type, content.size());
    content.pour([&](std::string_view piece) {
      hasher.update(piece);
      deflater.feed(piece);
    });
    if (hasher.hex() != id) refuse("a file changed while it was being stored; try again");
  }
  deflater.finish();
}

std::string ObjectStore::write(std::string_view type, const Content& content) {
  std::string id = id_of(type, content);
  const base::Path folder = git_dir_ / "objects" / id.substr(0, 2);
  const base::Path path = folder / id.substr(2);
  const std::string what = "write " + path.string();
  const std::scoped_lock lock(writing_);
  if (unsynced_.contains(path)) return id;
  if (::mkdir(folder.c_str(), 0700) == 0) base::checked(what, [&] { return ::chmod(folder.c_str(), 0755); });
  std::string draft = folder / "tmp_obj_XXXXXX";
  const base::Fd file(base::checked(what, [&] { return ::mkostemp(draft.data(), O_CLOEXEC); }));
  try {
    write_deflated(file.get(), type, content, id);
    base::checked(what, [&] { return ::fchmod(file.get(), 0444); });
    // A power cut may have emptied an existing file, so it is compared. A good one is kept: it may already be
    // safe on disk, which its replacement would not yet be.
    const bool kept = same_content(draft, path);
    base::checked(what,
                  [&] { return kept ? ::unlink(draft.c_str()) : ::rename(draft.c_str(), path.c_str()); });
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
  unsynced_.insert(path);
  return id;
}

void ObjectStore::sync() {
  const std::scoped_lock lock(writing_);
  sync_files({unsynced_.begin(), unsynced_.end()});
  unsynced_.clear();
}

std::string raw_id(std::string_view hex) {
  const auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
  std::string raw;
  for (std::size_t at = 0; at + 1 < hex.size(); at += 2) {
    raw += static_cast<char>(digit(hex[at]) << 4 | digit(hex[at + 1]));
  }
  return raw;
}

}  // namespace bulkhead::clone
