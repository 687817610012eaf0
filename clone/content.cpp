#include "clone/content.h"

#include <algorithm>
#include <memory>

#include "clone/git.h"
#include "clone/limits.h"

namespace bulkhead::clone {
namespace {

void read_exactly(int file, std::string& into, std::uint64_t offset, const std::string& name) {
  for (std::size_t done = 0; done < into.size();) {
    const auto count = base::checked(name, [&] {
      return ::pread(file, into.data() + done, into.size() - done, static_cast<off_t>(offset + done));
    });
    if (count == 0) refuse(shown(name) + " changed while it was being read; try again");
    done += count;
  }
}

}  // namespace

Content Content::of_file(base::Fd file, std::uint64_t size, const std::string& name) {
  if (size <= kMaxHeldBytes) {
    std::string bytes(size, '\0');
    read_exactly(file.get(), bytes, 0, name);
    return bytes;
  }
  return {size, [file = std::make_shared<base::Fd>(std::move(file)), size, name](const Sink& sink) {
            std::string piece;
            for (std::uint64_t offset = 0; offset < size; offset += piece.size()) {
              piece.resize(std::min<std::uint64_t>(kPieceBytes, size - offset));
              read_exactly(file->get(), piece, offset, name);
              sink(piece);
            }
          }};
}

Content Content::made_by(Source source) {
  std::uint64_t size = 0;
  std::string bytes;
  source([&](std::string_view piece) {
    size += piece.size();
    if (size <= kMaxHeldBytes) bytes += piece;
  });
  return size <= kMaxHeldBytes ? Content(std::move(bytes)) : Content(size, std::move(source));
}

std::optional<std::string_view> Content::held() const {
  return source_ ? std::nullopt : std::optional<std::string_view>(bytes_);
}

void Content::pour(const Sink& sink) const {
  if (source_) {
    source_(sink);
  } else {
    sink(bytes_);
  }
}

std::string Content::whole() && {
  if (!source_) return std::move(bytes_);
  std::string bytes;
  bytes.reserve(size_);
  source_([&](std::string_view piece) { bytes += piece; });
  return bytes;
}

std::string Content::sha256() const {
  base::Hasher hasher;
  pour([&](std::string_view piece) { hasher.update(piece); });
  return hasher.hex();
}

bool for_each_line(int fd, const std::function<bool(std::string_view line)>& take) {
  std::string buffer(kPieceBytes, '\0');
  std::string started;  // a line that goes on in the next piece
  while (const auto count = base::checked("read", [&] { return ::read(fd, buffer.data(), buffer.size()); })) {
    std::string_view rest(buffer.data(), count);
    for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;
         rest.remove_prefix(end + 1)) {
      const std::string_view part = rest.substr(0, end + 1);
      if (!take(started.empty() ? part : std::string_view(started.append(part)))) return false;
      started.clear();
    }
    if (started.size() < 2 * kMaxComparedBytes) started += rest;
  }
  return started.empty() || take(started);
}

}  // namespace bulkhead::clone
