#include "runner/review/html.h"

#include "base/text.h"

namespace bulkhead::runner::review {

std::string Html::insertable(std::string_view text) {
  std::string escaped;
  for (const char c : base::printable(text)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      escaped += c;
    } else {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return escaped;
}

}  // namespace bulkhead::runner::review
