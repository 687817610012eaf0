#include "runner/scan/suspicion/outline.h"

namespace bulkhead::runner::suspicion {
namespace {

class Splitter {
 public:
  Splitter(Language language, Tokens tokens) : language_(language), tokens_(tokens) {}

  std::vector<Statement> run() {
    for (at_ = 0; at_ < tokens_.size(); ++at_) step(tokens_[at_]);
    finish(at_);
    return std::move(statements_);
  }

 private:
  // A short body is a function's that is one expression, as in `x => x + 1`.
  enum class Opening { bracket, block, short_body };
  struct Frame {
    Opening opening;
    std::size_t owner;  // the parent of statements that start inside
  };
  struct Indented {
    std::size_t depth;
    std::size_t statement;
  };

  bool nests_by_indent() const {
    return language_ == Language::python || language_ == Language::ruby || language_ == Language::shell;
  }
  bool inside(Opening opening) const { return !frames_.empty() && frames_.back().opening == opening; }
  std::size_t owner() const { return frames_.empty() ? kNone : frames_.back().owner; }
  bool opens_with(std::string_view words) const { return begin_ < at_ && tokens_[begin_].is_any(words); }

  // Ends the statement before the token `end`, and gives its index. An empty one stands for its parent.
  std::size_t finish(std::size_t end) {
    const std::size_t begin = begin_;
    begin_ = end;
    awaits_body_ = false;
    if (begin >= end) return owner();
    const std::size_t index = statements_.size();
    std::size_t parent = owner();
    if (parent == kNone && nests_by_indent()) {
      while (!indents_.empty() && indents_.back().depth >= depth_) indents_.pop_back();
      if (!indents_.empty()) parent = indents_.back().statement;
      indents_.push_back({depth_, index});
    }
    statements_.push_back({.begin = begin, .end = end, .parent = parent});
    if (parent != kNone) statements_[parent].children.push_back(index);
    return index;
  }

  // Ends the statement, and leaves the current token out of the next one.
  std::size_t cut() {
    const std::size_t index = finish(at_);
    begin_ = at_ + 1;
    return index;
  }

  void leave_short_bodies() {
    if (inside(Opening::short_body)) finish(at_);
    while (inside(Opening::short_body)) frames_.pop_back();
  }

  bool continues_line(const Token& token) const {
    if (at_ == 0 || language_ == Language::python) return false;
    const Token& last = tokens_[at_ - 1];
    if (last.is_any("&& ||")) return true;
    if (language_ == Language::shell) return false;
    if (last.is_any("? = => + .") || token.is_any(". ?. ? && ||")) return true;
    if (language_ == Language::ruby) return last.is(",");
    if (last.is(":") || token.is_any("{ :")) return true;
    if (language_ == Language::rust) {
      // `#![...]` is about the whole module, where `#[...]` is part of the item below it.
      const bool ends_module_attribute = last.is("]") && opens_with("#") && tokens_[begin_ + 1].is("!");
      return !last.is(",") && !ends_module_attribute;
    }
    return last.is(")") && opens_with("if else");
  }

  bool opens_block() const {
    if (language_ == Language::python) return false;
    if (at_ == 0) return true;
    const Token& last = tokens_[at_ - 1];
    if (language_ == Language::ruby) return last.is_any(") ->") || (last.is_word() && !last.is("return"));
    // Go's `[]int{1}` and the shell's `${name}` are values.
    const bool is_attached = !tokens_[at_].follows_space && !last.is(")");
    if (is_attached && (language_ == Language::go || language_ == Language::shell)) return false;
    if (last.is(":")) return opens_with("case default");
    if (last.is("{")) return !inside(Opening::bracket);
    if (last.is(",")) return language_ == Language::rust;
    return !last.is_any("= ( [ ? || ?? return");
  }

  bool opens_short_body(const Token& token) const {
    if (language_ == Language::python) return awaits_body_ && token.is(":");
    if (at_ + 1 < tokens_.size() && tokens_[at_ + 1].is("{")) return false;
    if (language_ == Language::javascript) return token.is("=>");
    return awaits_body_ && !inside(Opening::bracket) && token.is_any("= =>") && token.follows_space;
  }

  // As in `if done: return` and `def name; body; end`, whose bodies are not indented.
  bool ends_head(const Token& token) const {
    if (!nests_by_indent() || !frames_.empty()) return false;
    return token.is(language_ == Language::python ? ":" : ";") &&
           opens_with("def async class if elif elsif else for while with try except finally case match");
  }

  void close_bracket(const Token& token) {
    leave_short_bodies();
    if (inside(Opening::bracket)) {
      frames_.pop_back();
    } else if (token.is("}") && !frames_.empty()) {
      cut();
      frames_.pop_back();
    }
  }

  void step(const Token& token) {
    if (token.starts_line && !inside(Opening::bracket) && !continues_line(token)) {
      leave_short_bodies();
      if (!inside(Opening::bracket)) finish(at_);
      if (frames_.empty()) depth_ = token.column;
    }
    if (token.is_word()) {
      awaits_body_ |= language_ == Language::python ? token.is("lambda") : token.is_any("def fun fn");
    } else if (token.is("{") && opens_block()) {
      frames_.push_back({Opening::block, cut()});
    } else if (token.is_any("( [ {")) {
      frames_.push_back({Opening::bracket, owner()});
    } else if (token.is_any(") ] }")) {
      close_bracket(token);
    } else if (ends_head(token)) {
      cut();
      ++depth_;
    } else if (opens_short_body(token)) {
      frames_.push_back({Opening::short_body, finish(at_ + 1)});
    } else if (token.is_any(", ;")) {
      leave_short_bodies();
      if (token.is(";") && !inside(Opening::bracket)) cut();
    }
  }

  Language language_;
  Tokens tokens_;
  std::vector<Statement> statements_;
  std::vector<Frame> frames_;
  std::vector<Indented> indents_;
  std::size_t at_ = 0;
  std::size_t begin_ = 0;
  std::size_t depth_ = 0;
  bool awaits_body_ = false;
};

}  // namespace

std::vector<Statement> split_statements(Language language, Tokens tokens) {
  return Splitter(language, tokens).run();
}

}  // namespace bulkhead::runner::suspicion
