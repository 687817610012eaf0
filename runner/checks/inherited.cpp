#include "runner/checks/inherited.h"

#include <algorithm>
#include <set>

namespace bulkhead::runner {
namespace {

// Whether `wider` can be green only if `check` is. More words after a command may well narrow it, and so may
// a command before it, such as `cd`.
bool includes_check(const std::string& wider, const std::string& check) {
  if (wider == check) return true;
  if (!wider.starts_with(check + " && ")) return false;
  std::string rest = wider.substr(check.size());
  for (const std::string_view harmless : {"&&", ">&"}) {
    for (std::size_t at = 0; (at = rest.find(harmless, at)) != std::string::npos;)
      rest.replace(at, harmless.size(), " ");
  }
  return rest.find_first_of("&|;#\n") == std::string::npos;
}

}  // namespace

std::vector<records::ReviewItem> inherited_review(Engine& engine, const std::string& commit,
                                                  const std::vector<records::ReviewItem>& found) {
  const auto& earlier = engine.follows();
  if (!earlier || earlier->commit == earlier->baseline) return {};
  clone::Repository& repository = engine.repository();
  const auto paths_changed = [&](const std::string& since) {
    std::set<std::string> paths;
    for (clone::Change& change : repository.changes(since, commit)) paths.insert(std::move(change.path));
    return paths;
  };
  const std::set<std::string> in_result = paths_changed(earlier->baseline);
  const std::set<std::string> reworked = paths_changed(earlier->commit);
  if (in_result.empty()) return {};

  std::vector<records::ReviewItem> items;
  for (const records::ReviewItem& item : earlier->review) {
    const bool known = std::ranges::any_of(found, [&](const records::ReviewItem& other) {
      return other.id == item.id && other.path == item.path;
    });
    // A file that was worked on again has been judged again, or else its check is among the unmet ones.
    const bool stands = item.path.empty() ? item.id == kRejectedEarlier
                                          : in_result.contains(item.path) && !reworked.contains(item.path) &&
                                                !engine.settings().paths.accepts(item.path);
    if (stands && !known) items.push_back(item);
  }
  for (const std::string& check : earlier->unmet_checks) {
    if (includes_check(engine.settings().check.command, check)) continue;
    items.push_back(
        {"check_replaced", "the result has work that `" + check +
                               "` never accepted, and this run's check does not include that one"});
  }
  return items;
}

}  // namespace bulkhead::runner
