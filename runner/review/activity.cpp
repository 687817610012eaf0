#include "runner/review/activity.h"

#include <fcntl.h>

#include <algorithm>

#include "clone/content.h"
#include "runner/record/journal.h"
#include "runner/record/outputs.h"
#include "runner/record/skim.h"

namespace bulkhead::runner::review {
namespace {

constexpr std::size_t kPlottedIterations = 1000;
constexpr std::size_t kLongestUnclippedRecord = 8 << 10;
constexpr std::size_t kExcerptBytes = 8 << 10;

IterationFigures* figures_for(Activity& activity, std::uint64_t iteration) {
  return iteration <= kPlottedIterations ? &activity.iterations[iteration] : nullptr;
}

void take_verdict(Activity& activity, const records::Verdict& verdict) {
  if (StepEntry* step = activity.steps.last(); step != nullptr && step->record.role == "check") {
    step->green = verdict.green;
    step->on_clean_checkout = verdict.kind == records::CheckKind::clean_checkout;
  }
  IterationFigures* figures = figures_for(activity, verdict.iteration);
  if (figures == nullptr) return;
  figures->counted = verdict.failures || verdict.tests;
  const std::uint64_t failing = verdict.failures.value_or(verdict.tests ? verdict.tests->failed : 0);
  // A red check is never drawn as none failing.
  figures->failing = std::max<std::uint64_t>(failing, verdict.green ? 0 : 1);
}

void take_request(Activity& activity, const Skim& request) {
  (request.text("decision") == "allow" ? activity.allowed : activity.refused)
      .add(request.source().size() <= kLongestUnclippedRecord ? std::string(request.source())
                                                              : base::to_text(clipped(request.whole())));
  if (!request.has("usd")) return;
  const base::Json usd = request.value("usd");
  if (IterationFigures* figures = figures_for(activity, request.count("iteration")))
    figures->usd += Field(usd).number();
}

}  // namespace

Activity read_activity(const Record& record) {
  const RunDir run{record.folder.path};
  Activity activity;
  std::uint64_t steps = 0;
  read_foreign_log(run.journal(), [&](std::string_view line) {
    const Event event = decode(clipped(base::parse_json(line).value_or(nullptr)));
    if (const auto* step = event.as<records::Step>())
      activity.steps.add({.number = ++steps, .record = *step});
    if (const auto* verdict = event.as<records::Verdict>()) take_verdict(activity, *verdict);
  });
  read_foreign_log(run.proxy_log(), [&](std::string_view line) { take_request(activity, Skim(line)); });
  return activity;
}

std::string read_excerpt(const Record& record, const records::StoredText& reference) {
  const std::string& hash = reference.sha256;
  const base::Fd dir = base::open_file(record.folder.path, O_PATH | O_DIRECTORY);
  const auto text = base::read_beneath(dir.get(), "outputs/" + hash, base::kFileLimit);
  if (!text) return "[not in this folder]";
  if (base::sha256_hex(*text) != hash) return "[changed since the run, so not shown]";
  return ends_of(*text, kExcerptBytes);
}

bool read_patch(const Record& record, const clone::LineTaker& take) {
  if (!record.verified()) return false;
  if (record.has_patch) {
    clone::for_each_line(base::open_file(record.folder.path / kPatchFile, O_RDONLY).get(), take);
    return true;
  }
  // A git directory from elsewhere has a config of its own, so only the store's are opened.
  const RunDir run{record.folder.path};
  if (record.folder.run_id.empty() || !exists(run.repository())) return false;
  const Field facts = record.facts();
  clone::Repository::open(run.repository())
      ->diff(facts["base_commit"].text(), facts["commit"].text(), clone::DiffForm::readable, take);
  return true;
}

}  // namespace bulkhead::runner::review
