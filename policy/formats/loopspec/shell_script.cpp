#include "policy/formats/loopspec/shell_script.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include <fmt/format.h>

namespace bulkhead::policy::loopspec {
namespace {

// Stands for a hole while the script is read. No script can hold one of its own.
constexpr char kHole = '\0';
constexpr std::size_t kScriptDepthLimit = 100;
constexpr std::string_view kWordEnds = " \t\n;&|()<>";

std::string variable_name(std::size_t hole) {
  return fmt::format("BH_{}", hole + 1);
}

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

// Copies a script, and spells each hole as its place requires.
class ScriptRewriter {
 public:
  explicit ScriptRewriter(std::string_view script) : rest_(script) { commands(std::nullopt); }

  std::string text;
  std::vector<bool> in_arithmetic;

 private:
  enum class Place { word, double_quotes, single_quotes, document, arithmetic };

  struct Document {
    std::string delimiter;
    bool strips_tabs = false;
    bool literal = false;
    std::size_t delimiter_at = 0;  // in `text`
    std::size_t delimiter_size = 0;
  };

  // Up to the `)` or backquote that closes a substitution, or else to the end.
  void commands(std::optional<char> closer) {
    std::vector<Document> documents;
    int parentheses = 0;
    int cases = 0;  // whose patterns end in a `)` that closes nothing
    bool starts_word = true;
    bool starts_command = true;
    while (!rest_.empty()) {
      const char letter = rest_.front();
      if (letter == closer && (letter == '`' || (parentheses == 0 && cases == 0))) return copy(1);
      if (starts_word && !is_among(letter, kWordEnds)) {
        const std::string_view word = rest_.substr(0, rest_.find_first_of(kWordEnds));
        if (starts_command && word == "case") ++cases;
        if (starts_command && word == "esac" && cases > 0) --cases;
        starts_command = starts_command && (word == "do" || word == "then" || word == "else" || word == "{");
      }
      if (letter == '(') ++parentheses;
      if (letter == ')' && parentheses > 0) --parentheses;
      if (letter == '#' && starts_word) {
        comment(closer == '`' ? "\n`" : "\n");
      } else if (rest_.starts_with("<<<")) {
        copy(3);
      } else if (rest_.starts_with("<<")) {
        documents.push_back(document_start());
      } else {
        piece(Place::word);
      }
      if (letter == '\n') document_bodies(documents);
      starts_word = is_among(letter, kWordEnds);
      starts_command = starts_command || is_among(letter, "\n;&|()");
    }
  }

  // One letter, or all of the quotation or substitution that it opens.
  void piece(Place place) {
    if (++depth_ > kScriptDepthLimit)
      throw Error(fmt::format("the command is nested over {} deep", kScriptDepthLimit));
    const char letter = rest_.front();
    if (letter == kHole) {
      hole(place);
    } else if (is_among(letter, "\\$") && rest_.substr(1).starts_with(kHole)) {
      // It must not act on the reference that follows. Outside quotes a backslash is not shown at all.
      if (letter == '$' || place != Place::word) text += {'\\', letter};
      rest_.remove_prefix(1);
    } else if (letter == '\\' || rest_.starts_with("$$")) {
      copy(2);
    } else if (take("$((")) {
      arithmetic();
    } else if (take("$(")) {
      commands(')');
    } else if (take("`")) {
      commands('`');
    } else if (place == Place::word && take("\"")) {
      while (!rest_.empty() && !take("\"")) piece(Place::double_quotes);
    } else if (place == Place::word && take("'")) {
      while (!rest_.empty() && !take("'")) rest_.front() == kHole ? hole(Place::single_quotes) : copy(1);
    } else {
      copy(1);
    }
    --depth_;
  }

  void arithmetic() {
    for (int open = 2; open > 0 && !rest_.empty(); piece(Place::arithmetic)) {
      if (rest_.front() == '(') ++open;
      if (rest_.front() == ')') --open;
    }
  }

  void comment(std::string_view ends) {
    while (!rest_.empty() && !is_among(rest_.front(), ends))
      rest_.front() == kHole ? hole(Place::word) : copy(1);
  }

  void hole(Place place) {
    const std::string name = variable_name(in_arithmetic.size());
    in_arithmetic.push_back(place == Place::arithmetic);
    rest_.remove_prefix(1);
    if (place == Place::single_quotes) {
      text += "'\"$" + name + "\"'";
    } else if (place == Place::document || place == Place::arithmetic) {
      text += "${" + name + "}";
    } else {
      // This form is one word both in double quotes and out of them.
      text += "${" + name + "+\"$" + name + "\"}";
    }
  }

  Document document_start() {
    copy(2);
    Document document{.strips_tabs = take("-")};
    copy(rest_.find_first_not_of(" \t"));
    document.delimiter_at = text.size();
    for (char quote = 0; !rest_.empty() && (quote != 0 || !is_among(rest_.front(), kWordEnds)); copy(1)) {
      const char letter = rest_.front();
      if (letter == kHole) throw Error("a value can't be the delimiter of a here-document");
      if (quote == 0 ? !is_among(letter, "'\"\\") : letter != quote) {
        document.delimiter += letter;
        continue;
      }
      document.literal = true;
      quote = quote == 0 && letter != '\\' ? letter : '\0';
    }
    document.delimiter_size = text.size() - document.delimiter_at;
    return document;
  }

  void document_bodies(std::vector<Document>& documents) {
    std::vector<std::pair<Document, std::string>> renamed;
    for (const Document& document : documents) {
      const std::string_view body = rest_.substr(0, body_length(document));
      const std::string_view after = rest_.substr(body.size());
      const bool opened_up = document.literal && is_among(kHole, body);
      rest_ = body;
      while (!rest_.empty())
        opened_up ? literal_letter() : document.literal ? copy(1) : piece(Place::document);
      const std::size_t last_line = std::min(after.find('\n'), after.size());
      if (opened_up) {
        // A quoted delimiter turns variables off, so it gives way to a plain one that the body lacks.
        std::string plain = "BH_END";
        while (body.find(plain) != std::string_view::npos) plain += std::to_string(plain.size());
        if (!after.empty()) text += plain;
        renamed.emplace_back(document, plain);
      }
      rest_ = after.substr(opened_up ? last_line : 0);
      copy(opened_up ? 1 : last_line + 1);
    }
    // From the last, so that the earlier ones stay where they are.
    for (auto one = renamed.rbegin(); one != renamed.rend(); ++one)
      text.replace(one->first.delimiter_at, one->first.delimiter_size, one->second);
    documents.clear();
  }

  std::size_t body_length(const Document& document) const {
    std::size_t start = 0;
    while (start < rest_.size()) {
      const std::size_t end = std::min(rest_.find('\n', start), rest_.size());
      std::string_view line = rest_.substr(start, end - start);
      while (document.strips_tabs && line.starts_with('\t')) line.remove_prefix(1);
      if (line == document.delimiter) break;
      start = end + 1;
    }
    return start;
  }

  void literal_letter() {
    if (rest_.front() == kHole) return hole(Place::document);
    if (is_among(rest_.front(), "\\$`")) text += '\\';
    copy(1);
  }

  bool take(std::string_view mark) {
    const bool found = rest_.starts_with(mark);
    if (found) copy(mark.size());
    return found;
  }

  void copy(std::size_t count) {
    const std::string_view copied = rest_.substr(0, count);
    text += copied;
    rest_.remove_prefix(copied.size());
  }

  std::string_view rest_;
  std::size_t depth_ = 0;
};

// Some shells run what they find in an arithmetic variable, so nothing else may get there.
std::string arithmetic_operand(std::string_view text) {
  text = base::trim(text);
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits.empty() || digits.find_first_not_of("0123456789.") != std::string_view::npos)
    throw Error(fmt::format("`$(( ))` takes a number, but the value is `{}`", text.substr(0, 40)));
  return std::string(text);
}

bool mentions(std::string_view script, std::initializer_list<std::string_view> marks) {
  return std::ranges::any_of(
      marks, [&](std::string_view mark) { return script.find(mark) != std::string_view::npos; });
}

// Whether bash may read a value as a number without a `$(( ))` around it.
bool has_other_arithmetic(std::string script) {
  for (std::size_t at = 0; (at = script.find("$((", at)) != std::string::npos;) script[++at] = ' ';
  return mentions(script, {"((", "$[", "]=", "]}", "let ", "declare -", "local -", "typeset -"}) ||
         (mentions(script, {"[["}) && mentions(script, {" -eq", " -ne", " -lt", " -le", " -gt", " -ge"}));
}

// As in `n=VALUE`, which a later `$((n))` would evaluate.
bool is_assigned(std::string_view before) {
  if (before.ends_with('"') || before.ends_with('\'')) before.remove_suffix(1);
  return before.ends_with('=');
}

// bash expands the subscript of `a[$(command)]` whenever it reads that text as a number.
bool has_active_subscript(std::string_view value) {
  int depth = 0;
  char quote = 0;
  char last = 0;
  for (const char letter : value) {
    const bool escaped = last == '\\' && quote != '\'';
    if (depth == 0) {
      if (letter == '[' && (std::isalnum(static_cast<unsigned char>(last)) != 0 || last == '_')) depth = 1;
    } else if (is_among(letter, "$`") || (letter == '(' && is_among(last, "<>"))) {
      return true;
    } else if (!escaped && (quote == 0 ? is_among(letter, "'\"") : letter == quote)) {
      quote = quote == 0 ? letter : '\0';
    } else if (!escaped && quote == 0 && is_among(letter, "[]")) {
      depth += letter == '[' ? 1 : -1;
    }
    last = escaped && letter == '\\' ? '\0' : letter;
  }
  return false;
}

}  // namespace

ShellScript::ShellScript(Template source) : source_(std::move(source)) {
  if (std::ranges::any_of(source_.pieces, [](const std::string& piece) { return is_among(kHole, piece); }))
    throw Error("a script can't have a NUL byte");
  const std::string marked = base::join(source_.pieces, {&kHole, 1});
  ScriptRewriter rewritten(marked);
  text_ = std::move(rewritten.text);
  in_arithmetic_ = std::move(rewritten.in_arithmetic);
}

std::vector<ShellScript::Variable> ShellScript::variables(const Scope& scope) const {
  const bool any_may_be_evaluated = has_other_arithmetic(text_);
  const bool variables_are_evaluated = mentions(text_, {"$(("});
  std::vector<Variable> all;
  for (std::size_t hole = 0; hole < source_.holes.size(); ++hole) {
    std::string value = source_.holes[hole].evaluate(scope).text();
    if (in_arithmetic_.at(hole)) value = arithmetic_operand(value);
    if ((any_may_be_evaluated || (variables_are_evaluated && is_assigned(source_.pieces[hole]))) &&
        has_active_subscript(value)) {
      throw Error(
          "a value has the form `name[$...]`, which the script's arithmetic might run; use it in a step that "
          "does no arithmetic");
    }
    all.push_back({variable_name(hole), std::move(value)});
  }
  return all;
}

}  // namespace bulkhead::policy::loopspec
