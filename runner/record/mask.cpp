#include "runner/record/mask.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "base/json.h"
#include "base/system.h"
#include "base/text.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kShortestVariable = 6;
// Local model servers take a plain word for a key.
constexpr std::size_t kShortestKey = 8;
const std::string kMarkerStart = "[masked:";

// Actions are missing here because they are masked before they are cut to size.
constexpr auto kFreeTextMembers = std::to_array<std::string_view>(
    {"caught", "command", "evidence", "explanation", "failing", "flaky", "message", "missed", "question",
     "reasons", "reply", "state", "survived", "test", "tests", "text", "trouble", "warnings", "why"});

void rewrite_free_text(base::Json& value, bool is_free,
                       const std::function<std::string(std::string_view)>& rewrite) {
  if (value.is_string() && is_free) value = rewrite(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  for (auto item = value.begin(); item != value.end(); ++item) {
    const std::string_view name = value.is_object() ? std::string_view(item.key()) : "";
    // A run's settings are published as they are, since `replay` runs them.
    if (!is_free && (name == "policy" || name == "patch")) continue;
    if (name == "sha256") continue;
    rewrite_free_text(*item, is_free || std::ranges::count(kFreeTextMembers, name) > 0, rewrite);
  }
}

// Where the longest ending of `text` starts that is the beginning of `value`, but not all of it.
std::size_t start_of_unfinished(std::string_view text, std::size_t from, std::string_view value) {
  std::size_t at = std::max(from, text.size() - std::min(text.size(), value.size() - 1));
  while (at < text.size() && !value.starts_with(text.substr(at))) ++at;
  return at;
}

}  // namespace

void Mask::insert(Swaps& swaps, Swap swap) {
  if (std::ranges::count(swaps, swap.from, &Swap::from) > 0) return;
  const auto shorter = [&](const Swap& other) { return other.from.size() < swap.from.size(); };
  const auto place = std::ranges::find_if(swaps, shorter);
  swaps.insert(place, std::move(swap));
}

void Mask::add(const Value& value) {
  if (value.text.size() < (value.restorable ? kShortestVariable : kShortestKey)) return;
  if (std::ranges::count(values_, value.text, &Value::text) > 0) return;
  values_.push_back(value);
  const auto add_spelling = [&](const std::string& text, const std::string& label) {
    const std::string marker = kMarkerStart + label + "]";
    insert(forward_, {text, marker});
    if (value.restorable) {
      insert(backward_, {marker, text});
    } else {
      // It stays in what is loaded, which may be stored again.
      insert(forward_, {marker, marker});
    }
  };
  add_spelling(value.text, value.name);
  // Agent programs print JSON.
  const std::string quoted = base::to_text(value.text);
  if (const std::string escaped = quoted.substr(1, quoted.size() - 2); escaped != value.text)
    add_spelling(escaped, value.name + ":json");
  // A marker that a zone printed must come back as it was, and not as the value.
  if (value.restorable) add_spelling(kMarkerStart, "");
}

std::string Mask::replace(const Swaps& swaps, std::string_view& text, bool last) {
  // Each value's next place is remembered, so that the time is linear in the text.
  std::vector<std::size_t> places(swaps.size());
  std::vector<std::size_t> unfinished(swaps.size(), text.size());
  for (std::size_t at = 0; at < swaps.size(); ++at) {
    places[at] = text.find(swaps[at].from);
    if (!last) unfinished[at] = start_of_unfinished(text, 0, swaps[at].from);
  }
  std::string result;
  std::size_t done = 0;
  for (;;) {
    std::size_t certain = text.size();
    for (std::size_t at = 0; at < swaps.size(); ++at) {
      if (places[at] < done) places[at] = text.find(swaps[at].from, done);
      if (unfinished[at] < done) unfinished[at] = start_of_unfinished(text, done, swaps[at].from);
      certain = std::min(certain, unfinished[at]);
    }
    const auto first = std::ranges::min_element(places);
    if (first == places.end() || *first >= certain) {
      result += text.substr(done, certain - done);
      text.remove_prefix(certain);
      return result;
    }
    const Swap& swap = swaps[first - places.begin()];
    result.append(text.substr(done, *first - done)).append(swap.to);
    done = *first + swap.from.size();
  }
}

std::string Mask::apply(std::string_view text) const {
  return replace(forward_, text, true);
}

std::string Mask::restore(std::string_view text) const {
  return replace(backward_, text, true);
}

void Mask::apply_to_record(base::Json& line) const {
  if (!forward_.empty())
    rewrite_free_text(line, false, [this](std::string_view text) { return apply(text); });
}

void Mask::restore_record(base::Json& line) const {
  if (!backward_.empty())
    rewrite_free_text(line, false, [this](std::string_view text) { return restore(text); });
}

std::string Mask::Stream::feed(std::string_view piece) {
  const std::string text = std::exchange(held_, {}).append(piece);
  std::string_view rest = text;
  std::string masked = replace(mask_.forward_, rest, false);
  held_ = rest;
  return masked;
}

std::string Mask::Stream::finish() {
  return mask_.apply(std::exchange(held_, {}));
}

std::vector<Mask::Value> passed_variables(const base::Strings& env_settings) {
  std::vector<Mask::Value> values;
  for (const std::string& name : env_settings) {
    if (name.find('=') != std::string::npos) continue;
    const std::string text(base::trim(base::env(name).value_or("")));
    if (text.size() >= kShortestVariable) values.push_back({name, text, true});
  }
  return values;
}

}  // namespace bulkhead::runner
