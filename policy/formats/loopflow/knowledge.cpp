#include "policy/formats/loopflow/knowledge.h"

#include <algorithm>
#include <cctype>

#include "policy/formats/loopflow/phrase.h"
#include "policy/formats/loopflow/sources.h"
#include "policy/glob.h"

namespace bulkhead::policy::loopflow {
namespace {

// Without a sentence's punctuation, and without a place within the file, as in `a.md#usage` or `a.md:10`.
std::string bare_word(std::string_view word) {
  word = word.substr(0, word.find_first_of("#:"));
  if (word.starts_with('@')) word.remove_prefix(1);
  return std::string(word.substr(0, word.find_last_not_of(".!") + 1));
}

// A plain word of prose is no path, though a folder may have that name: "notes on the tests".
bool looks_like_path(std::string_view word) {
  return word.find_first_of("./\\") != std::string_view::npos &&
         std::ranges::any_of(word, [](unsigned char letter) { return std::isalnum(letter) != 0; });
}

void add_words(std::string text, std::string_view separators, base::Strings& names) {
  std::ranges::replace_if(
      text, [&](char letter) { return separators.find(letter) != std::string_view::npos; }, ' ');
  for (const std::string_view word : base::split(text, ' ')) {
    if (std::string bare = bare_word(word); looks_like_path(bare)) names.push_back(std::move(bare));
  }
}

// Each way to read it. One that is no path matches nothing, so only a reading too few can do harm.
base::Strings names_in(std::string_view item) {
  base::Strings names{std::string(item)};
  for (const std::string_view clause : base::split(item, ';')) {
    for (const std::string& part : split_list(clause, {"and", "or", "plus", "And", "AND", "&", "+"})) {
      names.push_back(part);
      names.push_back(bare_word(part));
      if (const auto said = match("[the ]{name} (folder|directory|file)[.]", part))
        names.push_back(said->value("name", ""));
    }
  }
  for (const char quote : {'"', '\'', '`'}) {
    const auto parts = base::split(item, quote);
    for (std::size_t at = 1; at + 1 < parts.size(); at += 2) names.emplace_back(parts[at]);
  }
  // Brackets may be a glob's, or a Markdown link's.
  for (const char* separators : {"\t;\"`", "\t;\"`'()[]<>&+|"})
    add_words(std::string(item), separators, names);
  return names;
}

}  // namespace

Knowledge::Knowledge(std::string_view item, const std::string& dir) {
  const auto add = [&](const std::string& name) {
    std::string pattern = name.starts_with('/') ? joined_path("", name.substr(1)) : joined_path(dir, name);
    if (std::ranges::count(patterns_, pattern) == 0) patterns_.push_back(std::move(pattern));
  };
  for (std::string name : names_in(item)) {
    if (name.empty()) continue;
    add(name);
    std::ranges::replace(name, '\\', '/');
    add(name);
  }
}

bool Knowledge::covers(std::string_view path) const {
  return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
    for (std::size_t end = path.size(); end != std::string_view::npos && end > 0;
         end = path.rfind('/', end - 1)) {
      if (path.substr(0, end) == pattern || glob_matches(pattern, path.substr(0, end))) return true;
    }
    return pattern.empty();
  });
}

}  // namespace bulkhead::policy::loopflow
