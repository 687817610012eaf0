#include <algorithm>

#include "runner/scan/source_text.h"
#include "runner/scan/yardstick/inline_tests.h"

namespace bulkhead::runner::yardstick {
namespace {

constexpr std::string_view kRustItems =
    "fn mod impl trait struct enum union use const static type macro_rules";

std::string without_spaces(std::string_view text) {
  std::string squeezed(text);
  std::erase_if(squeezed, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  return squeezed;
}

// An attribute is given without its brackets or spaces.
bool marks_test_function(std::string_view attribute) {
  const std::string_view name = attribute.substr(0, attribute.find('('));
  return is_one_of(name, "test rstest test_case bench quickcheck proptest") ||
         ends_with_any(name, "::test _test");
}

bool marks_test_only(std::string_view attribute) {
  return is_one_of(attribute, "cfg(test) cfg(doctest)") || attribute.starts_with("cfg(all(test,") ||
         (attribute.starts_with("cfg(all(") && ends_with_any(attribute, ",test)) ,test,))") &&
          !contains(attribute, "any("));
}

// A fence with no word, or with only words that rustdoc knows, holds Rust.
bool fence_holds_rust(std::string_view words) {
  return std::ranges::all_of(path_words(words), [](std::string_view word) {
    return is_one_of(word, "rust no_run should_panic compile_fail test_harness standalone_crate") ||
           starts_with_any(word, "ignore edition E0");
  });
}

class RustReader {
 public:
  explicit RustReader(std::string_view text) : text_(text), bare_(code_of("a.rs", text)), brackets_(bare_) {}

  FileOutline read() && {
    outline_.anchors["!"] = {0};
    read_items({0, code().size()}, "", 0);
    return std::move(outline_);
  }

 private:
  struct Item {
    std::size_t begin = 0;  // its attributes included
    std::size_t head = 0;   // past them
    std::size_t body = kNowhere;
    std::size_t end = 0;
    std::string name;  // such as "fn add"
    bool is_test_function = false;
    bool is_test_only = false;
  };

  std::string_view code() const { return bare_; }

  void read_attributes(Item& item, std::size_t limit) const {
    for (item.head = item.begin; item.head < limit && code().substr(item.head).starts_with("#[");) {
      const std::size_t end = std::min(brackets_.end_of(item.head + 1), limit);
      const std::string attribute =
          without_spaces(Span{item.head + 2, std::max(end - 1, item.head + 2)}.in(code()));
      item.is_test_function = item.is_test_function || marks_test_function(attribute);
      item.is_test_only = item.is_test_only || marks_test_only(attribute);
      item.head = std::min(skip_spaces(code(), end), limit);
    }
  }

  // An item ends with its block or a semicolon. A field or a variant, which has no keyword, ends at a comma.
  void find_end(Item& item, std::size_t limit) const {
    std::string_view keyword;
    std::size_t after_keyword = item.head;
    std::size_t angles = 0;
    std::size_t at = item.head;
    while (at < limit && item.body == kNowhere) {
      const char c = code()[at];
      const std::string_view word = word_at(code(), at);
      if ((keyword.empty() || (keyword == "const" && word == "fn")) && is_one_of(word, kRustItems)) {
        keyword = word;
        after_keyword = at + word.size();
      }
      if (c == '<') ++angles;
      if (c == '>' && angles > 0) --angles;
      if (c == '{' && !is_one_of(keyword, "use const static type")) item.body = at;
      const bool is_attribute = c == '[' && code().substr(item.head).starts_with("#!");
      at = c == '(' || c == '[' || c == '{' ? brackets_.end_of(at)
                                            : at + std::max<std::size_t>(word.size(), 1);
      if (is_attribute || c == ';' || (c == ',' && keyword.empty() && angles == 0)) break;
    }
    item.end = std::min(at, limit);
    if (item.end < limit && item.body != kNowhere && starts_with_any(code().substr(item.end), "; ,"))
      ++item.end;
    constexpr std::size_t kLongestName = 120;
    const std::string_view rest =
        Span{std::min(after_keyword, item.end), std::min(item.body, item.end)}.in(code());
    const bool has_one_name = !keyword.empty() && !is_one_of(keyword, "impl use macro_rules");
    item.name =
        std::string(keyword) + " " +
        without_spaces((has_one_name ? word_at(rest, skip_spaces(rest, 0)) : rest).substr(0, kLongestName));
  }

  // `comments` has no code in it. Each line of a doc comment starts with `mark`.
  void read_doc_tests(Span comments, std::string_view mark, const std::string& owner) {
    std::size_t opened = kNowhere;
    std::size_t count = 0;
    bool is_rust = false;
    const std::string_view text = text_.substr(0, comments.end);
    for (std::size_t at = comments.begin, end = 0; at < comments.end; at = end + 1) {
      end = line_end(text, at);
      const std::string_view line = base::trim(Span{at, end}.in(text));
      if (!line.starts_with(mark) || !starts_with_any(base::trim(line.substr(3)), "``` ~~~")) continue;
      if (opened == kNowhere) {
        opened = spaces_start(text, skip_spaces(text, at));
        is_rust = fence_holds_rust(line.substr(3));
        continue;
      }
      const Span span{opened, spaces_start(text, end)};
      const std::string shelter = "\n#[cfg(doctest)]\nmod restored_" + std::to_string(span.begin) + " {}";
      if (is_rust) {
        TestRegion& region = add_region(owner + " example " + std::to_string(count++), owner, span);
        if (mark == "///") region.shelter = {"\n", shelter};
      }
      opened = kNowhere;
    }
  }

  TestRegion& add_region(const std::string& key, const std::string& owner, Span span) {
    return outline_.tests.emplace_back(TestRegion{key, owner, span, std::string(base::trim(span.in(text_)))});
  }

  // Where an item begins with its doc comment, which would not compile if it were left behind.
  std::size_t start_with_comment(Span comments) const {
    const std::size_t comment = comments.in(text_).find("///");
    return spaces_start(text_, comment == kNowhere ? comments.end : comments.begin + comment);
  }

  void read_items(Span block, const std::string& scope, int depth) {
    constexpr int kDeepest = 8;
    for (std::size_t at = block.begin; at < block.end;) {
      Item item{.begin = std::min(skip_spaces(code(), at), block.end)};
      if (depth == 0) read_doc_tests({at, item.begin}, "//!", "!");
      if (item.begin == block.end) break;
      read_attributes(item, block.end);
      find_end(item, block.end);
      const std::string key = scope + "/" + item.name;
      const Span whole{start_with_comment({at, item.begin}), item.end};
      const bool has_body = item.body != kNowhere;
      const bool is_suite = has_body && item.name.ends_with("proptest!");
      if (item.is_test_function || item.is_test_only || is_suite) {
        TestRegion& region = add_region(key, scope + "{", whole);
        region.claims_namesake = item.is_test_function || contains(region.substance, "test]");
        if (region.claims_namesake || depth == 0) region.shelter = {"", ""};
      } else {
        outline_.other_items.emplace(key, whole);
        outline_.anchors.emplace(key, FileOutline::Anchor{spaces_start(text_, item.begin)});
        read_doc_tests({at, item.head}, "///", key);
        if (has_body && depth < kDeepest) {
          const std::size_t close =
              std::max(std::min(brackets_.end_of(item.body), item.end) - 1, item.body + 1);
          // In a function, a statement that was taken out has no place to go back to.
          if (!item.name.starts_with("fn "))
            outline_.anchors.emplace(key + "{", FileOutline::Anchor{item.body + 1});
          read_items({item.body + 1, close}, key, depth + 1);
        }
      }
      at = std::max(item.end, item.begin + 1);
    }
  }

  std::string_view text_;
  std::string bare_;
  Brackets brackets_;
  FileOutline outline_;
};

}  // namespace

FileOutline rust_outline(std::string_view text) {
  return RustReader(text).read();
}

}  // namespace bulkhead::runner::yardstick
