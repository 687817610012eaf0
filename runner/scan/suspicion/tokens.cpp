#include "runner/scan/suspicion/tokens.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.h"
#include "runner/scan/source_text.h"

namespace bulkhead::runner::suspicion {
namespace {

struct Spelling {
  Language language;
  std::string_view extensions;
  std::string_view interpreters;
};

constexpr std::array kSpellings{
    Spelling{Language::python, "py pyi pyw", "python"},
    Spelling{Language::javascript, "js jsx mjs cjs ts tsx mts cts vue svelte", "node deno"},
    Spelling{Language::go, "go", ""},
    Spelling{Language::rust, "rs", ""},
    Spelling{Language::ruby, "rb rake", "ruby"},
    Spelling{Language::java, "java kt kts scala groovy cs swift dart", ""},
    Spelling{Language::c, "c h cc cpp cxx hpp hh hxx", ""},
    Spelling{Language::php, "php", "php"},
    Spelling{Language::shell, "sh bash zsh bats", "sh"},
};

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

class Lexer {
 public:
  Lexer(Language language, std::string_view text) : language_(language), text_(text) {}

  Lexed run() {
    while (at_ < text_.size()) step();
    return std::move(lexed_);
  }

 private:
  char peek(std::size_t ahead) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  bool sees(std::string_view start) const { return text_.substr(at_).starts_with(start); }
  std::size_t find(std::string_view what, std::size_t from) const {
    return std::min(text_.find(what, from), text_.size());
  }
  bool after_space() const { return at_ == 0 || text_[at_ - 1] <= ' '; }

  void move_to(std::size_t end) {
    for (end = std::min(end, text_.size()); at_ < end; ++at_) {
      if (text_[at_] != '\n') continue;
      ++line_;
      line_start_ = at_ + 1;
    }
  }

  void emit(Token::Kind kind, std::string_view text, std::size_t end) {
    lexed_.tokens.push_back({kind, text, line_, at_ - line_start_, fresh_line_, after_space()});
    fresh_line_ = false;
    move_to(end);
  }

  void emit(Token::Kind kind, std::size_t end) { emit(kind, text_.substr(at_, end - at_), end); }

  void step() {
    const char c = text_[at_];
    if (c == '\n') return end_line();
    if (sees("\\\n")) return move_to(at_ + 2);
    if (static_cast<unsigned char>(c) <= ' ') return move_to(at_ + 1);
    if (const auto end = comment_end()) return comment(*end);
    if (raw_string() || heredoc()) return;
    if (c == '"' || c == '\'' || c == '`') return quoted();
    if (is_digit(c) || (c == '-' && is_digit(peek(1)) && expects_operand())) return number();
    if (is_word_character(c) || (c == '$' && is_word_character(peek(1)))) return word();
    if (c == '/' && regular_expression()) return;
    symbol();
  }

  void end_line() {
    move_to(at_ + 1);
    fresh_line_ = true;
    in_expansion_ = false;
    while (!heredoc_end_.empty() && at_ < text_.size()) {
      const std::size_t end = find("\n", at_);
      if (base::trim(text_.substr(at_, end - at_)).starts_with(heredoc_end_)) heredoc_end_ = {};
      move_to(end + 1);
    }
  }

  std::optional<std::size_t> comment_end() const {
    const bool hashes = language_ == Language::python || language_ == Language::ruby;
    if (hashes || language_ == Language::shell) {
      if (sees("#") && (hashes || after_space())) return find("\n", at_);
      return std::nullopt;
    }
    if (sees("//") || (language_ == Language::php && sees("#") && !sees("#["))) return find("\n", at_);
    if (sees("/*")) return find("*/", at_ + 2) + 2;
    return std::nullopt;
  }

  void comment(std::size_t end) {
    std::size_t line = line_;
    for (const auto text : base::lines(text_.substr(at_, end - at_)))
      lexed_.comments.push_back({text, line++});
    move_to(end);
  }

  bool expects_operand() const {
    if (lexed_.tokens.empty() || fresh_line_) return true;
    const Token& last = lexed_.tokens.back();
    if (language_ == Language::shell) return after_space();
    if (last.kind == Token::Kind::symbol) return !last.is_any(") ] } < ++ --");
    return last.is_any("return case when if else then in and or eq");
  }

  void delimited(std::size_t start, std::string_view closer) {
    const std::size_t end = find(closer, start);
    emit(Token::Kind::string, text_.substr(start, end - start), end + closer.size());
  }

  // Rust's r#"..."# and C++'s R"tag(...)tag", in which a backslash escapes nothing.
  bool raw_string() {
    constexpr std::size_t kLongestTag = 16;
    if (language_ == Language::rust && peek(0) == 'r') {
      std::size_t hashes = 0;
      while (hashes < kLongestTag && peek(1 + hashes) == '#') ++hashes;
      if (peek(1 + hashes) != '"') return false;
      delimited(at_ + hashes + 2, '"' + std::string(hashes, '#'));
      return true;
    }
    if (language_ != Language::c || !sees("R\"")) return false;
    const std::size_t tag = text_.substr(at_ + 2, kLongestTag).find('(');
    if (tag == std::string_view::npos) return false;
    delimited(at_ + tag + 3, ')' + std::string(text_.substr(at_ + 2, tag)) + '"');
    return true;
  }

  // Its body starts on the next line, where end_line() passes over it.
  bool heredoc() {
    const bool has_them =
        language_ == Language::ruby || language_ == Language::shell || language_ == Language::php;
    if (!has_them || !sees("<<")) return false;
    std::size_t start = 2;
    if (peek(start) == '~' || peek(start) == '-' || (language_ == Language::php && peek(start) == '<'))
      ++start;
    const bool is_quoted = peek(start) == '\'' || peek(start) == '"';
    if (is_quoted) ++start;
    if (peek(start) < 'A' || peek(start) > 'Z') return false;
    const std::size_t end = word_end(at_ + start);
    heredoc_end_ = text_.substr(at_ + start, end - at_ - start);
    emit(Token::Kind::word, heredoc_end_, end + (is_quoted ? 1 : 0));
    return true;
  }

  // Where `closer` next stands unescaped, or else where the search had to stop.
  std::size_t closing(std::string_view closer, bool spans_lines) const {
    const bool escapes = language_ != Language::go || closer != "`";
    std::size_t end = at_ + closer.size();
    while (end < text_.size() && !text_.substr(end).starts_with(closer) &&
           (spans_lines || text_[end] != '\n')) {
      end += escapes && text_[end] == '\\' ? 2 : 1;
    }
    return std::min(end, text_.size());
  }

  void quoted() {
    const char quote = peek(0);
    const bool is_lifetime =
        language_ == Language::rust && quote == '\'' && peek(1) != '\\' && peek(2) != '\'';
    if (is_lifetime) return symbol();
    // A shell string such as "$(add 1 2)" is code, so only its quotes are passed over.
    if (language_ == Language::shell && quote == '"' && (in_expansion_ || peek(1) == '$')) {
      in_expansion_ = !in_expansion_;
      return move_to(at_ + 1);
    }
    const bool triple = peek(1) == quote && peek(2) == quote;
    const std::string_view closer = text_.substr(at_, triple ? 3 : 1);
    const bool spans_lines = triple || quote == '`' || (language_ == Language::rust && quote == '"');
    const std::size_t end = closing(closer, spans_lines);
    const std::string_view inside = text_.substr(at_ + closer.size(), end - at_ - closer.size());
    const bool closed = text_.substr(end).starts_with(closer);
    emit(Token::Kind::string, inside, closed ? end + closer.size() : end);
  }

  // Read as a string, since it may hold quotes and brackets that pair with nothing.
  bool regular_expression() {
    if (language_ != Language::javascript && language_ != Language::ruby) return false;
    if (!expects_operand() || peek(1) == '>') return false;
    const std::size_t end = closing("/", false);
    emit(Token::Kind::string, text_.substr(at_ + 1, end - at_ - 1),
         text_.substr(end).starts_with('/') ? end + 1 : end);
    return true;
  }

  std::size_t word_end(std::size_t from) const {
    while (from < text_.size() && is_word_character(text_[from])) ++from;
    return from;
  }

  void number() {
    std::size_t end = word_end(at_ + 1);
    if (end + 1 < text_.size() && text_[end] == '.' && is_digit(text_[end + 1])) end = word_end(end + 1);
    emit(Token::Kind::number, end);
  }

  void word() {
    std::size_t end = word_end(at_ + 1);
    const char next = peek(end - at_);
    const bool prefixes_string =
        (next == '"' || next == '\'') && among(text_.substr(at_, end - at_), "b r u f L");
    if (prefixes_string) return move_to(end);
    if (language_ == Language::ruby && (next == '?' || next == '!') && peek(end - at_ + 1) != '=') ++end;
    emit(Token::Kind::word, end);
  }

  void symbol() {
    for (const std::string_view symbol : {"===", "!==", "==", "!=", "<=", ">=", "=>", "->", "&&", "||",
                                          "::", ":=", "+=", "-=", "++", "--", "?.", "??", "=~"}) {
      if (sees(symbol)) return emit(Token::Kind::symbol, at_ + symbol.size());
    }
    emit(Token::Kind::symbol, at_ + 1);
  }

  Language language_;
  std::string_view text_;
  Lexed lexed_;
  std::size_t at_ = 0;
  std::size_t line_ = 1;
  std::size_t line_start_ = 0;
  bool fresh_line_ = true;
  bool in_expansion_ = false;
  std::string_view heredoc_end_;
};

}  // namespace

bool among(std::string_view word, std::string_view choices) {
  if (word.empty()) return false;
  for (auto at = choices.find(word); at != std::string_view::npos; at = choices.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || choices[at - 1] == ' ') && (end == choices.size() || choices[end] == ' ')) return true;
  }
  return false;
}

bool mentions(std::string_view text, std::string_view parts) {
  return std::ranges::any_of(base::split(parts, ' '), [&](std::string_view part) {
    return !part.empty() && text.find(part) != std::string_view::npos;
  });
}

bool Token::is_any(std::string_view choices) const {
  return kind != Kind::string && among(text, choices);
}

std::optional<Language> language_of(std::string_view path, std::string_view text) {
  const std::size_t dot = path.rfind('.');
  const std::string extension = dot == std::string_view::npos ? "" : base::to_lower(path.substr(dot + 1));
  for (const Spelling& spelling : kSpellings) {
    if (among(extension, spelling.extensions)) return spelling.language;
  }
  if (!text.starts_with("#!")) return std::nullopt;
  for (const Spelling& spelling : kSpellings) {
    if (mentions(text.substr(0, text.find('\n')), spelling.interpreters)) return spelling.language;
  }
  return std::nullopt;
}

Lexed lex(Language language, std::string_view text) {
  return Lexer(language, base::without_bom(text)).run();
}

}  // namespace bulkhead::runner::suspicion
