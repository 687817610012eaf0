#include "runner/review/html.h"

#include "base/visible.h"
#include "runner/review/overview.h"

namespace bulkhead::runner::review {

std::string Html::insertable(std::string_view text) {
  std::string escaped;
  for (const char c : base::visible(text)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      escaped += c;
    } else {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return escaped;
}

Html remark(std::string_view text) {
  return Html(R"(<p class="empty">{}</p>)", text);
}

Html left_out(std::uint64_t count, std::string_view noun, std::string_view whole) {
  return count == 0 ? Html() : remark(fmt::format("{} not shown here; see {}.", counted(count, noun), whole));
}

Html badge(std::string_view tone, std::string_view text) {
  return Html(R"(<span class="badge {}">{}</span>)", tone, text);
}

Html with_marks(std::string_view text) {
  Html marked;
  base::split_visibly(text, [&](std::string_view piece, bool stand_in) {
    marked += stand_in ? Html("<mark>{}</mark>", piece) : Html("{}", piece);
  });
  return marked;
}

}  // namespace bulkhead::runner::review
