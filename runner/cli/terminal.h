#pragma once

#include <string>
#include <string_view>

namespace bulkhead::runner {

// Whether `fd` is a terminal that can move its cursor.
bool is_terminal(int fd);
std::size_t terminal_columns(int fd);

// Makes text safe for a terminal, and colours it if `fd` is one and NO_COLOR is unset.
class Palette {
 public:
  explicit Palette(int fd);

  std::string plain(std::string_view text) const { return paint("", text); }
  std::string good(std::string_view text) const { return paint("32", text); }
  std::string bad(std::string_view text) const { return paint("31", text); }
  std::string notable(std::string_view text) const { return paint("33", text); }
  std::string bold(std::string_view text) const { return paint("1", text); }
  std::string dim(std::string_view text) const { return paint("2", text); }

 private:
  std::string paint(std::string_view code, std::string_view text) const;

  bool coloured_;
};

}  // namespace bulkhead::runner
