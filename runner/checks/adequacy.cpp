#include "runner/checks/adequacy.h"

#include <fcntl.h>

#include <algorithm>

#include <fmt/format.h>

#include "policy/path_guard.h"
#include "runner/checks/node_runners.h"
#include "runner/scan/coverage.h"
#include "runner/scan/mutants.h"

namespace bulkhead::runner {
namespace {

using policy::HaltReason;

constexpr std::size_t kMostMutants = 8;

const base::Strings kUsualReports{"lcov.info",
                                  "coverage/lcov.info",
                                  "coverage.lcov",
                                  "coverage.info",
                                  "coverage.xml",
                                  "cobertura.xml",
                                  "coverage/cobertura-coverage.xml"};

void add_changed_code(clone::Repository& repository, const std::string& commit, std::string_view patch,
                      LineSets& code) {
  for (const auto& [path, numbers] : added_lines(patch)) {
    if (!is_source_file(path) || is_test_file(path) || policy::steers_the_check(path)) continue;
    const std::string bare = bare_code(path, repository.read(commit, path, kSourceLimit).value_or(""));
    const auto lines = base::lines(bare);
    for (const std::size_t number : numbers) {
      if (number <= lines.size() && !base::trim(lines[number - 1]).empty()) code[path].insert(number);
    }
  }
}

// The lines of product code that differ from the baseline, comments and blank ones aside.
LineSets changed_code(clone::Repository& repository, const std::string& commit) {
  if (commit == repository.base_commit()) return {};
  // Without its removed lines, the patch of a file that is small enough to be read is shorter than this.
  constexpr std::size_t kLongestPatch = 4 * kSourceLimit;
  LineSets code;
  std::string one_file;
  repository.diff(repository.base_commit(), commit, clone::DiffForm::readable, [&](std::string_view line) {
    if (line.starts_with("diff --git "))
      add_changed_code(repository, commit, std::exchange(one_file, {}), code);
    if (!line.starts_with('-') && one_file.size() < kLongestPatch) one_file += line;
    return true;
  });
  add_changed_code(repository, commit, one_file, code);
  return code;
}

std::optional<Coverage> written_report(Engine& engine, Workspace& where, const std::string& configured) {
  const base::Fd top = base::open_file(where.tree().dir(), O_RDONLY | O_DIRECTORY);
  const base::Strings tracked = engine.repository().files(where.commit());
  for (const auto& name : configured.empty() ? kUsualReports : base::Strings{configured}) {
    const std::string path = (base::Path(engine.subdir()) / name).lexically_normal();
    // A committed report is the agent's word, not the check's.
    if (std::ranges::count(tracked, path) > 0) continue;
    if (const auto report = base::read_beneath(top.get(), path, base::kFileLimit))
      return read_coverage(*report);
  }
  return std::nullopt;
}

// Jest and Vitest write one when they are asked.
std::optional<Coverage> requested_report(const Check& check, Workspace& where) {
  Engine& engine = check.engine();
  const auto files = engine.repository().files(where.commit());
  if (std::ranges::count(files, (base::Path(engine.subdir()) / "package.json").native()) == 0)
    return std::nullopt;
  // In a checkout of its own, so that the agent never finds the report in its tree.
  const auto apart = engine.fork(where.commit());
  Prelude prelude;
  engine.aside(
      [&] { check.run(*apart, "coverage", tell_node_runners(prelude, "BULKHEAD_COVERAGE", "coverage")); });
  return written_report(engine, *apart, "");
}

bool needs_coverage(const policy::CheckSettings& settings) {
  return settings.adequacy.coverage_delta || settings.integrity.coverage_from_baseline ||
         settings.integrity.coverage_percent;
}

std::string no_report(const policy::CheckSettings& settings) {
  return "coverage is required, but the check wrote no lcov or Cobertura report to " +
         (settings.coverage_report.empty() ? base::join(kUsualReports, ", ") : settings.coverage_report) +
         " (a committed one does not count); have it write one, and name it in check.coverage_report";
}

records::Coverage measure_coverage(const Check& check, Workspace& where, const std::string& configured) {
  Engine& engine = check.engine();
  return engine.effect([&] {
    if (!where.has_files_of("check")) engine.aside([&] { check.run(where, "check"); });
    records::Coverage measured{.at_commit = where.commit()};
    auto coverage = written_report(engine, where, configured);
    if (!coverage && configured.empty()) coverage = requested_report(check, where);
    if (coverage) {
      measured.percent = coverage->percent();
      measured.missed = some_of(coverage->missed(changed_code(engine.repository(), where.commit())));
    }
    return measured;
  });
}

}  // namespace

std::optional<double> baseline_coverage(const Check& check, Workspace& where,
                                        const policy::CheckSettings& settings) {
  if (!settings.integrity.coverage_from_baseline) return std::nullopt;
  return measure_coverage(check, where, settings.coverage_report).percent;
}

void require_coverage_report(const Check& check, Workspace& green, const policy::CheckSettings& settings) {
  if (needs_coverage(settings) && !measure_coverage(check, green, settings.coverage_report).percent)
    throw policy::Halt(HaltReason::check_inadequate, no_report(settings));
}

void guard_coverage(const Check& check, Workspace& where, const policy::CheckSettings& settings,
                    std::optional<double> baseline) {
  const policy::IntegritySettings& integrity = settings.integrity;
  if (!needs_coverage(settings)) return;
  const records::Coverage measured = measure_coverage(check, where, settings.coverage_report);
  if (!measured.percent)
    throw policy::Halt(baseline ? integrity.reason : HaltReason::check_inadequate, no_report(settings));
  const double percent = *measured.percent;
  check.engine().extras()["coverage"] = {{"percent", percent},
                                         {"baseline", baseline ? base::Json(*baseline) : base::Json()}};
  const double floor = std::max(baseline.value_or(0), integrity.coverage_percent.value_or(0));
  if (percent < floor) {
    throw policy::Halt(integrity.reason,
                       fmt::format("coverage is {:.2f}%, below its floor of {:.2f}%", percent, floor));
  }
  if (const std::string missed = measured.missed.value_or("");
      settings.adequacy.coverage_delta && !missed.empty()) {
    throw policy::Halt(
        HaltReason::check_inadequate,
        "the check is green, but never ran the changed code at " + missed + "; add a test for it");
  }
}

void guard_mutants(const Check& check, Workspace& where) {
  Engine& engine = check.engine();
  const LineSets changed = changed_code(engine.repository(), where.commit());
  const std::size_t share = std::max<std::size_t>(1, kMostMutants / std::max<std::size_t>(1, changed.size()));
  Identities survivors;
  for (const auto& [path, lines] : changed) {
    if (survivors.size() >= kMostMutants) break;
    const std::string text = engine.repository().read(where.commit(), path, kSourceLimit).value_or("");
    for (const Mutant& mutant : mutants_of(path, text, lines, share)) {
      const std::string name = fmt::format("{}:{} ({})", path, mutant.line, mutant.change);
      if (!check.run(where, "mutant", Prelude().write(path, mutant.text)).green) {
        return engine.record_effect(records::Mutation{name, {survivors.begin(), survivors.end()}});
      }
      survivors.insert(name);
    }
  }
  if (survivors.empty()) return;
  throw policy::Halt(HaltReason::check_inadequate,
                     "the check stays green with a bug put into the change, at " + some_of(survivors) +
                         "; add a test that would catch it");
}

void require_broken_tests_noticed(const Check& check, const std::string& commit, HaltReason reason) {
  // A syntax error in every language that we know of.
  constexpr std::string_view kPoison = ")( broken on purpose }{\n";
  Prelude poison;
  for (const std::string& path : check.engine().repository().files(commit)) {
    if (is_test_file(path)) poison.write(path, kPoison);
  }
  if (check.run(*check.engine().fork(commit), "tripwire", poison).green)
    throw policy::Halt(
        reason, "the check stays green with every test file broken on purpose, so it does not run them");
}

void require_mutation_caught(const Check& check, const std::string& commit,
                             const std::string& mutate_command) {
  Engine& engine = check.engine();
  const auto where = engine.fork(commit);
  StepRequest request = shell_step("mutate", mutate_command);
  request.edits = true;
  if (const Outcome outcome = engine.command(*where, request); !outcome.succeeded()) {
    throw policy::Halt(HaltReason::workspace_invalid, "--mutate-cmd " + outcome.failure());
  }
  if (where->commit() == commit) {
    throw policy::Halt(HaltReason::workspace_invalid,
                       "--mutate-cmd changed no file; it must put a bug into the code");
  }
  if (check.run(*where, "mutant").green) {
    throw policy::Halt(
        HaltReason::check_inadequate,
        "the check stays green with the bug that --mutate-cmd made; add a test that would catch it");
  }
}

}  // namespace bulkhead::runner
