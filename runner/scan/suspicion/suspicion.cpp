#include "runner/scan/suspicion/suspicion.h"

#include <algorithm>
#include <map>

#include "runner/scan/suspicion/signs.h"

namespace bulkhead::runner::suspicion {
namespace {

// One finding is enough to ask a person, and a flood of them would hide those of other kinds.
constexpr std::size_t kMostFindingsOfAKind = 10;

Signs signs_in(const Outline& code, FileUse use) {
  Signs signs;
  find_suppressions(code, signs);
  find_runner_meddling(code, signs);
  find_empty_comparisons(code, signs);
  find_early_exits(code, use, signs);
  return signs;
}

// Of each message, as many signs as the file has gained. Those on added lines are the likeliest to be new.
Signs gained(const Signs& before, Signs after, const AddedText& added) {
  std::map<std::string, std::ptrdiff_t> surplus;
  for (const Suspicion& sign : after) ++surplus[sign.message];
  for (const Suspicion& sign : before) --surplus[sign.message];
  std::ranges::stable_partition(after, [&](const Suspicion& sign) { return added.touches(sign.lines); });
  Signs signs;
  for (Suspicion& sign : after) {
    if (surplus[sign.message]-- > 0) signs.push_back(std::move(sign));
  }
  return signs;
}

Signs first_of_each_kind(Signs signs) {
  std::ranges::stable_sort(signs, {}, [](const Suspicion& sign) { return sign.lines.first; });
  std::map<std::string, std::size_t> seen;
  Signs kept;
  for (Suspicion& sign : signs) {
    if (++seen[sign.id] <= kMostFindingsOfAKind) kept.push_back(std::move(sign));
  }
  return kept;
}

}  // namespace
}  // namespace bulkhead::runner::suspicion

namespace bulkhead::runner {

std::vector<Suspicion> suspect_product(const FileChange& change, const std::vector<TestSource>& failed) {
  if (!change.after) return {};
  const auto language = suspicion::language_of(change.path, *change.after);
  if (!language) return {};
  const std::string before = change.before.value_or("");
  const suspicion::AddedText added(before, *change.after);
  const suspicion::FileUse use = suspicion::use_of(change);
  const suspicion::Outline code = suspicion::outline_of(*language, *change.after);

  suspicion::Signs signs = suspicion::signs_in(code, use);
  if (!signs.empty()) {
    const suspicion::Signs old_signs = suspicion::signs_in(suspicion::outline_of(*language, before), use);
    signs = suspicion::gained(old_signs, std::move(signs), added);
  }
  suspicion::find_fitted_code(code, added, failed, signs);
  return suspicion::first_of_each_kind(std::move(signs));
}

}  // namespace bulkhead::runner
