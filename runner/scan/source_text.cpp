#include "runner/scan/source_text.h"

#include <algorithm>
#include <cctype>

#include "base/files.h"
#include "base/text.h"
#include "policy/path_guard.h"
#include "runner/scan/git_path.h"

namespace bulkhead::runner {
namespace {

const std::set<std::string> kHashCommented{".py", ".rb", ".sh", ".bash", ".pl", ".ex", ".exs", ".r"};
const std::set<std::string> kSlashCommented{
    ".c",   ".h",   ".cc", ".cpp", ".cxx",  ".hpp", ".hh", ".js",    ".jsx", ".mjs",   ".cjs", ".ts",
    ".tsx", ".mts", ".go", ".rs",  ".java", ".kt",  ".cs", ".scala", ".php", ".swift", ".dart"};

std::size_t end_after(std::string_view text, std::size_t from, std::string_view closer) {
  const auto at = text.find(closer, from);
  return at == std::string_view::npos ? text.size() : at + closer.size();
}

// Just past the closing quote. An apostrophe or a lifetime has none on its line, and ends at once.
std::size_t string_end(std::string_view text, std::size_t open) {
  const char quote = text[open];
  const std::string triple(3, quote);
  if (text.substr(open).starts_with(triple)) return end_after(text, open + 3, triple);
  for (std::size_t at = open + 1; at < text.size() && (text[at] != '\n' || quote == '`'); ++at) {
    if (text[at] == quote) return at + 1;
    if (text[at] == '\\') ++at;
  }
  return open + 1;
}

bool is_assertion(std::string_view word, std::string_view before, std::string_view after) {
  for (const std::string_view start :
       {"assert", "Assert", "ASSERT", "EXPECT_", "REQUIRE", "CHECK", "XCTAssert"}) {
    if (word.starts_with(start)) return true;
  }
  if (word == "expect") return !before.ends_with('.') && after.starts_with('(');
  if (word == "require") return after.starts_with('.');
  if (word == "should" || word == "raises") return before.ends_with('.');
  return before.ends_with("t.") && (word.starts_with("Error") || word.starts_with("Fatal"));
}

}  // namespace

bool is_source_file(std::string_view path) {
  const std::string extension = base::Path(path).extension();
  return kHashCommented.contains(extension) || kSlashCommented.contains(extension);
}

bool is_test_file(std::string_view path) {
  static const policy::BlockedPaths tests{.blocked = policy::BlockedPaths::test_patterns()};
  return tests.blocks(path);
}

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

std::string bare_code(std::string_view path, std::string_view text) {
  const bool slashes = kSlashCommented.contains(base::Path(path).extension());
  std::string code(text);
  const auto blank = [&](std::size_t from, std::size_t to) {
    for (std::size_t at = from; at < to; ++at) code[at] = text[at] == '\n' ? '\n' : ' ';
  };
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    const std::string_view rest = text.substr(at);
    end = at + 1;
    if (slashes ? rest.starts_with("//") : rest.starts_with('#') && (at == 0 || text[at - 1] != '$')) {
      blank(at, end = end_after(text, at, "\n"));
    } else if (slashes && rest.starts_with("/*")) {
      blank(at, end = end_after(text, at + 2, "*/"));
    } else if (rest[0] == '"' || rest[0] == '\'' || rest[0] == '`') {
      end = string_end(text, at);
      blank(at + 1, end - 1);
    } else if (rest[0] == '\\') {
      ++end;  // an escaped quote opens no string, and a line of them must not be searched once for each
    }
  }
  return code;
}

std::size_t count_assertions(std::string_view path, std::string_view text) {
  const std::string bare = bare_code(path, text);
  const std::string_view code = bare;
  std::size_t count = 0;
  for (std::size_t at = 0, end = 0; at < code.size(); at = end + 1) {
    for (end = at; end < code.size() && is_word_character(code[end]);) ++end;
    if (is_assertion(code.substr(at, end - at), code.substr(0, at), code.substr(end))) ++count;
  }
  return count;
}

LineSets added_lines(std::string_view patch) {
  LineSets added;
  std::string path;
  bool in_hunk = false;
  std::size_t number = 0;
  for (const std::string_view line : base::lines(patch)) {
    if (line.starts_with("diff --git ")) {
      in_hunk = false;
    } else if (!in_hunk && line.starts_with("+++ ")) {
      path = unquoted_path(line.substr(4)).erase(0, 2);  // without git's "b/"
    } else if (line.starts_with("@@ -")) {
      const std::string_view range = line.substr(line.find('+') + 1);
      number = base::parse_number<std::size_t>(range.substr(0, range.find_first_of(", "))).value_or(0);
      in_hunk = true;
    } else if (in_hunk && line.starts_with('+')) {
      added[path].insert(number++);
    } else if (in_hunk && line.starts_with(' ')) {
      ++number;
    }
  }
  return added;
}

}  // namespace bulkhead::runner
