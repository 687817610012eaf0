#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/fd.h"

namespace bulkhead::clone {

// The bytes of a file or a blob. Few are held in memory. Many are read again, piece by piece, whenever they
// are needed, so that memory does not grow with what a zone wrote.
class Content {
 public:
  using Sink = std::function<void(std::string_view piece)>;
  using Source = std::function<void(const Sink&)>;

  Content(const char* text = "") : Content(std::string(text)) {}
  Content(std::string bytes) : size_(bytes.size()), bytes_(std::move(bytes)) {}
  Content(std::uint64_t size, Source source) : size_(size), source_(std::move(source)) {}
  // The first `size` bytes of an open file. Refuses, naming it, a file that turns out to be shorter.
  static Content of_file(base::Fd file, std::uint64_t size, const std::string& name);
  // Runs `source` once to measure it.
  static Content made_by(Source source);

  std::uint64_t size() const { return size_; }
  // Nothing for content that is read piece by piece.
  std::optional<std::string_view> held() const;
  void pour(const Sink& sink) const;
  // In memory, however large it is.
  std::string whole() &&;
  std::string sha256() const;

 private:
  std::uint64_t size_;
  std::string bytes_;
  Source source_;
};

// Gives `take` each line with its line end, until it returns false. Returns whether the end was reached. A
// line that is longer than any in a diff loses its middle.
bool for_each_line(int fd, const std::function<bool(std::string_view line)>& take);

}  // namespace bulkhead::clone
