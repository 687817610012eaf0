#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runner/scan/yardstick/snapshot.h"

namespace bulkhead::runner::suspicion {

// The lines of a file's new version that its old one had fewer of. Spacing and order don't count, so a line
// that moved or was indented anew is not among them.
class AddedText {
 public:
  AddedText(std::string_view before, std::string_view after);

  bool touches(LineRange lines) const;
  // From the first added line to the last; zeros if there is none.
  LineRange span() const { return span_; }
  // The lines themselves, without spaces.
  const std::string& text() const { return text_; }

 private:
  std::vector<std::size_t> added_up_to_{0};  // by line number
  LineRange span_;
  std::string text_;
};

}  // namespace bulkhead::runner::suspicion
