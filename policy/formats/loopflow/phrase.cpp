#include "policy/formats/loopflow/phrase.h"

#include <algorithm>
#include <cctype>
#include <limits>
#include <string>

namespace bulkhead::policy::loopflow {
namespace {

using base::Json;
using std::string_view;

bool is_blank(char letter) {
  return std::isspace(static_cast<unsigned char>(letter)) != 0;
}

std::size_t run_of(string_view text, string_view letters) {
  return std::min(text.find_first_not_of(letters), text.size());
}

bool matches(string_view pattern, string_view text, Json& captures);

bool matches_group(string_view pattern, string_view text, Json& captures) {
  base::Strings choices(1);
  std::size_t end = 1;
  for (int depth = 1;; ++end) {
    const char letter = pattern[end];
    if (letter == '[' || letter == '(') ++depth;
    if ((letter == ']' || letter == ')') && --depth == 0) break;
    if (letter == '{') {
      const std::size_t length = pattern.find('}', end) - end;
      choices.back() += pattern.substr(end, length + 1);
      end += length;
    } else if (letter == '|' && depth == 1) {
      choices.emplace_back();
    } else {
      choices.back() += letter;
    }
  }
  if (pattern.front() == '[') choices.emplace_back();
  return std::ranges::any_of(choices, [&](std::string& choice) {
    return matches(choice += pattern.substr(end + 1), text, captures);
  });
}

bool matches_capture(string_view pattern, string_view text, Json& captures) {
  const string_view spec = pattern.substr(1, pattern.find('}') - 1);
  const string_view rest = pattern.substr(spec.size() + 2);
  const auto ends_at = [&](std::size_t end) {
    return end > 0 && end <= text.size() && matches(rest, text.substr(end), captures);
  };
  const auto capture = [&](string_view name, Json value) {
    captures[std::string(name)] = std::move(value);
    return true;
  };
  if (spec.starts_with('#')) {
    const string_view digits = text.substr(0, run_of(text, "0123456789"));
    return ends_at(digits.size()) &&
           capture(spec.substr(1), base::parse_number<int>(digits).value_or(std::numeric_limits<int>::max()));
  }
  if (const auto equals = spec.find('='); equals != string_view::npos) {
    return std::ranges::any_of(base::split(spec.substr(equals + 1), '|'), [&](string_view word) {
      return base::to_lower(text.substr(0, word.size())) == word && ends_at(word.size()) &&
             capture(spec.substr(0, equals), word);
    });
  }
  if (rest.starts_with('"')) return ends_at(text.find('"')) && capture(spec, text.substr(0, text.find('"')));
  for (std::size_t end = rest.empty() ? text.size() : 1; end > 0 && end <= text.size(); ++end) {
    if (!is_blank(text[end - 1]) && ends_at(end)) return capture(spec, text.substr(0, end));
  }
  return false;
}

bool matches(string_view pattern, string_view text, Json& captures) {
  for (; !pattern.empty(); pattern.remove_prefix(1)) {
    const char wanted = pattern.front();
    if (wanted == '[' || wanted == '(') return matches_group(pattern, text, captures);
    if (wanted == '{') return matches_capture(pattern, text, captures);
    if (wanted == ' ' || wanted == '_') {
      const std::size_t blanks = run_of(text, " \t");
      if (blanks == 0 && wanted == ' ') return false;
      text.remove_prefix(blanks);
    } else if (!text.empty() && std::tolower(static_cast<unsigned char>(text.front())) == wanted) {
      text.remove_prefix(1);
    } else {
      return false;
    }
  }
  return text.empty();
}

// The length of the separator at that place; 0 if there is none.
std::size_t separator_at(string_view text, std::size_t at, std::initializer_list<string_view> words) {
  if (text[at] == ',') return 1;
  const auto parts = [&](std::size_t place) {
    return place >= text.size() || text[place] == ',' || is_blank(text[place]);
  };
  for (const string_view word : words) {
    if (text.substr(at).starts_with(word) && (at == 0 || parts(at - 1)) && parts(at + word.size()))
      return word.size();
  }
  return 0;
}

}  // namespace

std::optional<Json> match(string_view pattern, string_view text) {
  Json captures = Json::object();
  if (!matches(pattern, text, captures)) return std::nullopt;
  return captures;
}

std::optional<Json> match_any(std::span<const Form> forms, string_view text) {
  for (const Form& form : forms) {
    const auto captures = match(form.pattern, text);
    if (!captures) continue;
    Json meaning = base::parse_json(form.implies).value();
    meaning.update(*captures);
    return meaning;
  }
  return std::nullopt;
}

base::Strings split_list(string_view text, std::initializer_list<string_view> words) {
  base::Strings items;
  std::size_t start = 0;
  const auto end_item = [&](std::size_t end) {
    if (const string_view item = base::trim(text.substr(start, end - start)); !item.empty())
      items.emplace_back(item);
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      if (const auto closing = text.find('"', at + 1); closing != string_view::npos) at = closing;
    } else if (const std::size_t length = separator_at(text, at, words); length > 0) {
      end_item(at);
      start = at + length;
      at = start - 1;
    }
  }
  end_item(text.size());
  return items;
}

}  // namespace bulkhead::policy::loopflow
