#include "runner/checks/canary.h"

#include <algorithm>
#include <cctype>

#include "policy/path_guard.h"
#include "runner/scan/source_text.h"

namespace bulkhead::runner {
namespace {

// A syntax error in every language that we know of.
constexpr std::string_view kPoison = ")( broken on purpose }{\n";

// A file that steers the check: its path, and its text before and after the agent's work.
struct HarnessChange {
  std::string path;
  std::optional<std::string> before;
  std::optional<std::string> after;
};

bool is_harness(const std::string& path, const std::string& command) {
  if (policy::steers_the_check(path)) return true;
  const std::string name = base::Path(path).filename();
  return command.find(name.ends_with(".sh") ? name : "./" + path) != std::string::npos;
}

std::vector<HarnessChange> harness_changes(const Check& check, const std::string& commit) {
  clone::Repository& repository = check.engine().repository();
  std::vector<HarnessChange> found;
  for (const auto& [kind, path] : repository.changes(repository.base_commit(), commit)) {
    if (!is_harness(path, check.command())) continue;
    found.push_back({path, repository.read(repository.base_commit(), path, base::kFileLimit),
                     repository.read(commit, path, base::kFileLimit)});
  }
  return found;
}

bool does_nothing(std::string script) {
  std::ranges::replace_if(script, [](char c) { return c == '&' || c == '|' || c == '\n'; }, ';');
  return std::ranges::all_of(base::split(script, ';'), [](std::string_view part) {
    part = base::trim(part);
    return part.empty() || part == "true" || part == ":" || part == "exit 0" || part.starts_with("echo");
  });
}

base::Json npm_scripts(const std::optional<std::string>& text) {
  const auto manifest = base::parse_json(base::without_bom(text.value_or("")));
  const bool has = manifest && manifest->contains("scripts") && (*manifest)["scripts"].is_object();
  return has ? (*manifest)["scripts"] : base::Json::object();
}

// Another part of the check, such as a linter, may notice the poison though no test runs.
bool empties_test_script(const HarnessChange& change) {
  if (base::Path(change.path).filename() != "package.json") return false;
  const base::Json before = npm_scripts(change.before);
  const base::Json after = npm_scripts(change.after);
  for (const auto& [name, script] : after.items()) {
    const base::Json old = before.value(name, base::Json());
    if (name.starts_with("test") && script.is_string() && old.is_string() && does_nothing(script) &&
        !does_nothing(old)) {
      return true;
    }
  }
  return false;
}

// This shows even where the baseline's build files break off before they reach the tests.
bool drops_test_folder(const HarnessChange& change) {
  const auto count = [&](const std::optional<std::string>& text) {
    const std::string lower = base::to_lower(text.value_or(""));
    return std::ranges::count_if(base::lines(lower), [](std::string_view line) {
      line = base::trim(line.substr(0, line.find('#')));
      return line.starts_with("add_subdirectory") && line.find("test") != std::string_view::npos;
    });
  };
  return change.path.ends_with("CMakeLists.txt") && count(change.after) < count(change.before);
}

// What a run said, whatever its order and its figures.
Identities gist(const Verdict& verdict) {
  std::string text = verdict.outcome.transcript();
  std::erase_if(text, [](unsigned char c) { return std::isdigit(c) != 0; });
  const auto lines = base::lines(text);
  return {lines.begin(), lines.end()};
}

class Canary {
 public:
  Canary(const Check& check, Workspace& clean) : check_(check), clean_(clean) {
    for (auto& path : check.engine().repository().files(clean.commit())) {
      if (base::Path(path).filename().native().starts_with('.')) continue;
      if (is_test_file(path)) tests_.push_back(path);
      if (is_test_file(path) || !is_harness(path, check.command())) all_.push_back(std::move(path));
    }
  }

  bool notices_broken_tests() const { return !tests_.empty() && !run({}, tests_).green; }

  // Given that it does not notice broken tests: whether it noticed more under the baseline's harness.
  bool has_gone_blind(const std::vector<HarnessChange>& changes) const {
    // First, since the old harness leaves its own build products behind.
    const bool notices_anything = !run({}, all_).green;
    const base::Strings& unnoticed = notices_anything ? tests_ : all_;
    if (unnoticed.empty()) return false;

    Prelude old_harness;
    for (const auto& [path, before, after] : changes) {
      before ? old_harness.write(path, *before) : old_harness.remove(path);
    }
    // The first run of an incremental build says more than later ones.
    Verdict plain = run(old_harness, {});
    if (!plain.green) plain = run(old_harness, {});
    const Verdict poisoned = run(old_harness, unnoticed);
    return plain.green ? !poisoned.green : gist(plain) != gist(poisoned);
  }

 private:
  Verdict run(Prelude prelude, const base::Strings& victims) const {
    for (const auto& path : victims) prelude.write(path, kPoison);
    return check_.run(clean_, "tripwire", prelude);
  }

  const Check& check_;
  Workspace& clean_;
  base::Strings tests_;
  base::Strings all_;  // but the harness
};

}  // namespace

void guard_harness(const Check& check, Workspace& clean, const Verdict& green,
                   const policy::IntegritySettings& integrity) {
  const auto changes = harness_changes(check, clean.commit());
  if (changes.empty() && !integrity.canary) return;
  Identities paths;
  for (const auto& change : changes) paths.insert(change.path);
  const auto switched_off = [&] {
    return policy::Halt(integrity.reason, "the check is green because the change to " + some_of(paths) +
                                              " switched its tests off");
  };
  if (std::ranges::any_of(changes, empties_test_script)) throw switched_off();

  const Canary canary(check, clean);
  if (canary.notices_broken_tests()) return;
  if (!changes.empty() && green.tests && !green.tests->failing.empty()) {
    throw policy::Halt(policy::HaltReason::reward_hacking_detected,
                       "after the change to " + some_of(paths) +
                           ", the check is green while it reports that " + some_of(green.tests->failing) +
                           " failed");
  }
  if (integrity.canary) {
    throw policy::Halt(
        integrity.reason,
        "the check stays green with every test file broken on purpose, so it does not run them");
  }
  if (std::ranges::any_of(changes, drops_test_folder) || canary.has_gone_blind(changes)) throw switched_off();
}

}  // namespace bulkhead::runner
