#include "runner/engine/secrecy.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/system.h"
#include "runner/egress/gateway.h"
#include "runner/scan/credentials.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kLargestFileSearched = 8 << 20;
constexpr std::size_t kMostBytesSearched = 256 << 20;
constexpr std::size_t kMostPlaces = 100;

// Many variables that are passed on hold a setting, which may well be in the code too.
bool is_credential(const Mask::Value& value) {
  if (!value.restorable) return value.name != kRunTokenName;
  const std::string name = base::to_lower(value.name);
  return std::ranges::any_of(std::array{"token", "key", "secret", "pass", "auth", "credential"},
                             [&](const char* word) { return name.find(word) != std::string::npos; });
}

void add_places(const std::string& path, const std::string& text,
                const std::function<std::string()>& earlier_text, const Mask& mask, base::Strings& places) {
  std::vector<std::pair<std::string, std::string_view>> found;
  for (const auto& [kind, credential] : find_credentials(text)) found.emplace_back(kind, credential);
  for (const Mask::Value& value : mask.values()) {
    const std::size_t at = is_credential(value) ? text.find(value.text) : std::string::npos;
    if (at != std::string::npos)
      found.emplace_back("the value of " + value.name, std::string_view(text).substr(at, value.text.size()));
  }
  const std::string earlier = found.empty() ? "" : earlier_text();
  for (const auto& [kind, credential] : found) {
    if (places.size() >= kMostPlaces || earlier.find(credential) != std::string::npos) continue;
    const auto line = 1 + std::count(text.data(), std::to_address(credential.begin()), '\n');
    places.push_back(fmt::format("{}:{}: {}", mask.apply(path), line, kind));
  }
}

base::Strings credentials_in(Journal& journal, const std::string& commit) {
  if (commit.empty() || !exists(journal.run().repository())) return {};
  const auto repository = clone::Repository::open(journal.run().repository());
  const auto read = [&](const std::string& version, const std::string& path) {
    return repository->read_through_lfs(version, path, kLargestFileSearched).value_or("");
  };
  base::Strings places;
  std::size_t searched = 0;
  const auto search = [&](const std::string& from, const std::string& to) {
    if (from == to) return;
    for (const clone::Change& change : repository->changes(from, to)) {
      if (searched > kMostBytesSearched) break;
      const std::string text = read(to, change.path);
      searched += text.size();
      add_places(change.path, text, [&] { return read(from, change.path); }, journal.mask(), places);
    }
  };
  const std::string& baseline = journal.state().base_commit;
  search(baseline, commit);
  // Uncommitted work that the run included would be pushed too, as a commit of its own, even if the result
  // takes it back. `gc` may have removed what was beneath it.
  const std::string& source = repository->source_commit();
  if (!source.empty() && source != baseline && repository->holds(source, baseline)) search(source, baseline);
  return places;
}

}  // namespace

void mask_secrets(Journal& journal, const policy::RunSettings& settings) {
  const auto hide = [&](const base::Strings& names) {
    for (const std::string& name : names)
      journal.mask().add({name, std::string(base::trim(base::env(name).value_or("")))});
  };
  hide(secret_variables(settings.egress, settings.model));
  hide(secret_variables({}, settings.oversight.judge.model));
  for (const Mask::Value& value : passed_variables(settings.zones.env)) journal.mask().add(value);
}

base::Strings credentials_ever_seen_in(Journal& journal, clone::Repository& repository,
                                       const std::string& commit) {
  base::Strings places = credentials_in(journal, commit);
  read_journal(journal.run().journal(), [&](const Event& event) {
    const auto* found = event.as<records::CredentialsFound>();
    if (found != nullptr && places.empty() && repository.tree_of(found->commit) == repository.tree_of(commit))
      places = found->places;
  });
  return places;
}

void record_credentials_in(Journal& journal, const std::string& commit) {
  const records::CredentialsFound found{commit, credentials_in(journal, commit)};
  if (!found.places.empty()) journal.log(found);
}

}  // namespace bulkhead::runner
