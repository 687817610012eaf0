#include "runner/review/activity.h"

#include <fcntl.h>

#include <algorithm>

#include "clone/repository.h"
#include "runner/engine/outputs.h"
#include "runner/receipt/account.h"

namespace bulkhead::runner::review {
namespace {

constexpr std::size_t kPlottedIterations = 1000;
constexpr std::size_t kExcerptBytes = 8 << 10;

IterationFigures* figures_for(Activity& activity, Field record) {
  const std::uint64_t number = record["iteration"].count();
  return number <= kPlottedIterations ? &activity.iterations[number] : nullptr;
}

void take_verdict(Activity& activity, Field verdict) {
  const bool green = verdict["green"].flag();
  if (StepEntry* step = activity.steps.last();
      step != nullptr && Field(step->event)["role"].text() == "check") {
    step->green = green;
    step->on_clean_checkout = verdict["kind"].text() == "clean_checkout";
  }
  IterationFigures* figures = figures_for(activity, verdict);
  if (figures == nullptr) return;
  const Field failing = verdict["failures"].present() ? verdict["failures"] : verdict["tests"]["failed"];
  figures->counted = failing.present();
  // A red check is never drawn as none failing.
  figures->failing = std::max<std::uint64_t>(failing.count(), green ? 0 : 1);
}

}  // namespace

Activity read_activity(const Record& record) {
  const RunDir run{record.folder.path};
  Activity activity;
  std::uint64_t steps = 0;
  read_records(run.journal(), [&](Field event) {
    const std::string type = event["type"].text();
    if (type == "step") activity.steps.add({.number = ++steps, .event = clipped(event.json())});
    if (type == "verdict") take_verdict(activity, event);
  });
  read_records(run.proxy_log(), [&](Field request) {
    (request["decision"].text() == "allow" ? activity.allowed : activity.refused)
        .add(clipped(request.json()));
    if (!request["usd"].present()) return;
    if (IterationFigures* figures = figures_for(activity, request)) figures->usd += request["usd"].number();
  });
  return activity;
}

std::string read_excerpt(const Record& record, Field reference) {
  const std::string hash = reference["sha256"].text();
  const base::Fd dir = base::open_file(record.folder.path, O_PATH | O_DIRECTORY);
  const auto text = base::read_beneath(dir.get(), "outputs/" + hash, base::kFileLimit);
  if (!text) return "[not in this folder]";
  if (base::sha256_hex(*text) != hash) return "[changed since the run, so not shown]";
  return ends_of(*text, kExcerptBytes);
}

std::optional<std::string> read_patch(const Record& record) {
  if (!record.verified()) return std::nullopt;
  if (record.has_patch) {
    const base::Path file = record.folder.path / kPatchFile;
    return file_size(file) > base::kFileLimit ? std::nullopt : std::optional(base::read_file(file));
  }
  // A git directory from elsewhere has a config of its own, so only the store's are opened.
  const RunDir run{record.folder.path};
  if (record.folder.run_id.empty() || !exists(run.repository())) return std::nullopt;
  const Field facts = record.facts();
  return clone::Repository::open(run.repository())->diff(facts["base_commit"].text(), facts["commit"].text());
}

}  // namespace bulkhead::runner::review
