#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

// Splits source text into words, literals and symbols. Any bytes are accepted, in linear time.
namespace bulkhead::runner::suspicion {

// C stands for C++ too, and Java for the languages that look like it.
enum class Language { python, javascript, go, rust, ruby, java, c, php, shell };

// By the file's extension, or else by its #! line.
std::optional<Language> language_of(std::string_view path, std::string_view text);

struct Token {
  enum class Kind { word, number, string, symbol };
  Kind kind = Kind::symbol;
  std::string_view text;  // of a string, without its quotes
  std::size_t line = 0;
  std::size_t column = 0;
  bool starts_line = false;
  bool follows_space = false;

  // A string never is: its text may spell anything.
  bool is(std::string_view code) const { return kind != Kind::string && text == code; }
  // `choices` are separated by spaces.
  bool is_any(std::string_view choices) const;
  bool is_word() const { return kind == Kind::word; }
};

struct Comment {
  std::string_view text;
  std::size_t line = 0;
};

// Its views point into the text that was read.
struct Lexed {
  std::vector<Token> tokens;
  std::vector<Comment> comments;  // one for each line of a comment
};

Lexed lex(Language language, std::string_view text);

// Whether `word` is one of `choices`, which are separated by spaces.
bool among(std::string_view word, std::string_view choices);
// Whether `text` contains one of `parts`, which are separated by spaces.
bool mentions(std::string_view text, std::string_view parts);

}  // namespace bulkhead::runner::suspicion
