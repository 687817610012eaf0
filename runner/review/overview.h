#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runner/review/record.h"

// The wording that every form of report shares. What these return is plain text, and may be untrusted.
namespace bulkhead::runner::review {

enum class Tone : std::uint8_t { good, bad, neutral };

struct Headline {
  Tone tone;
  std::string text;       // bulkhead's own words
  std::string signature;  // likewise
};

struct Fact {
  std::string_view label;
  std::string value;
};

// Never good for a record that does not verify.
Headline headline(const Record& record);
std::vector<Fact> overview(const Record& record);

bool succeeded(Field facts);
// Whether the run is green, and only a person's approval is missing.
bool awaits_review(Field facts);
// What needed a person's review, a line each.
base::Strings review_items(Field facts);
// The predicate's hosts, then its totals for those beyond the bound.
std::vector<Field> hosts_of(Field facts);
bool was_refused(Field traffic);
std::string endpoint_of(Field traffic);

// "1 step", "2 steps"
std::string counted(std::uint64_t count, std::string_view noun);
std::string first_few(const base::Strings& items);
// Safe for a terminal, on one line, and no longer than `limit` bytes and a mark of the cut.
std::string one_line(std::string_view text, std::size_t limit = 2000);
// What a policy_amended record changed, and who did it.
std::string describe_amendment(Field amendment);
std::string short_commit(const std::string& commit);
std::string shown_duration(std::uint64_t milliseconds);

}  // namespace bulkhead::runner::review
