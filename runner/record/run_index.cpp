// The cache is written by whoever lists runs, and by no run. A row counts only while its summary's file is
// the very one that it was read from, so the cache may be stale, lost or written by two at once.

#include "runner/record/run_index.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>
#include <system_error>
#include <tuple>
#include <unordered_map>

#include <fmt/format.h>

#include "base/text.h"
#include "runner/record/status.h"

namespace bulkhead::runner {
namespace {

// Followed by the rows. Every field ends in a NUL, which no path can hold.
constexpr std::string_view kIndexVersion = "bulkhead run index 1";
constexpr std::size_t kIndexFields = 7;
// Reading fewer summaries than this is quicker than writing the cache.
constexpr std::size_t kSummariesWorthCaching = 16;

struct IndexRow {
  std::string stamp;
  ListedRun run;
};

// By stamp.
std::unordered_map<std::string, ListedRun> read_index(const base::Path& file) {
  std::unordered_map<std::string, ListedRun> rows;
  const std::string text = base::read_file_if_present(file).value_or("");
  const auto fields = base::split(text, '\0');
  if (fields.empty() || fields.front() != kIndexVersion) return rows;
  rows.reserve(fields.size() / kIndexFields);
  for (std::size_t at = 1; at + kIndexFields < fields.size(); at += kIndexFields) {
    const auto text_at = [&](std::size_t field) { return std::string(fields[at + field]); };
    rows.emplace(text_at(0), ListedRun{text_at(1), text_at(2), text_at(3), text_at(4),
                                       base::parse_number<std::uint64_t>(fields[at + 5]).value_or(0),
                                       base::parse_number<double>(fields[at + 6]).value_or(0)});
  }
  return rows;
}

void write_index(const base::Path& file, const std::vector<IndexRow>& rows) {
  std::string text = std::string(kIndexVersion) + '\0';
  for (const auto& [stamp, run] : rows) {
    if (stamp.empty() || run.started.empty()) continue;
    text += fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}{6}{0}{7}{0}", '\0', stamp, run.id, run.source,
                        run.started, run.halt_reason, run.iteration, run.usd);
  }
  try {
    base::write_file_atomically(file, text);
  } catch (const std::system_error&) {
    return;  // runs can be listed from a full or read-only disk
  }
}

// Empty for a run that has no summary.
std::string summary_stamp(int runs, std::string_view folder) {
  struct stat info{};
  if (::fstatat(runs, fmt::format("{}/{}", folder, kSummaryFile).c_str(), &info, 0) != 0) return "";
  return fmt::format("{} {} {}.{}", info.st_ino, info.st_size, info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
}

// One run whose journal is damaged too, or that `gc` is removing, must not hide the others.
std::optional<ListedRun> read_run(const RunDir& run) {
  try {
    return run.recorded() ? std::optional(ListedRun::of(status_of(run))) : std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::vector<IndexRow> current_rows() {
  const base::Path runs = runs_dir();
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(runs.c_str()), ::closedir);
  if (!listing && errno == ENOENT) return {};
  if (!listing) base::throw_errno("list " + runs.string());

  const base::Path index = runs.parent_path() / "runs.index";
  auto cached = read_index(index);
  std::vector<IndexRow> rows;
  rows.reserve(cached.size());
  std::size_t summaries_read = 0;
  while (const dirent* entry = ::readdir(listing.get())) {
    const std::string_view folder = static_cast<const char*>(entry->d_name);
    std::string stamp = summary_stamp(::dirfd(listing.get()), folder);
    if (auto known = cached.extract(stamp); known && !stamp.empty()) {
      rows.push_back({std::move(stamp), std::move(known.mapped())});
    } else if (auto run = folder.starts_with('.') ? std::nullopt : read_run({runs / folder})) {
      rows.push_back({std::move(stamp), std::move(*run)});
      ++summaries_read;
    }
  }
  // A row that is left over may be all that remains of a run which was removed.
  if (summaries_read >= kSummariesWorthCaching || !cached.empty()) write_index(index, rows);
  return rows;
}

}  // namespace

ListedRun ListedRun::of(const RunState& state) {
  return {.id = state.run_id,
          .source = state.source,
          .started = state.started,
          .halt_reason = std::string(state.halt_reason ? policy::name(*state.halt_reason) : ""),
          .iteration = static_cast<std::uint64_t>(state.iteration),
          .usd = state.cost.usd};
}

std::vector<ListedRun> list_runs(const base::Path& source) {
  std::vector<IndexRow> rows = current_rows();
  std::vector<ListedRun> runs;
  runs.reserve(rows.size());
  for (auto& [stamp, run] : rows) {
    if (!run.started.empty() && (source.empty() || run.source == source.native()))
      runs.push_back(std::move(run));
  }
  std::ranges::sort(runs, {}, [](const ListedRun& run) { return std::tie(run.started, run.id); });
  return runs;
}

}  // namespace bulkhead::runner
