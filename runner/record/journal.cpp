#include "runner/record/journal.h"

#include <unistd.h>

#include <fmt/format.h>

#include "base/system.h"
#include "runner/record/status.h"

namespace bulkhead::runner {
namespace {

// About a millisecond's reading for `status`.
constexpr std::uint64_t kBytesBetweenBookmarks = 32 << 10;

}  // namespace

Event parse_event(std::string_view line) {
  const auto members = base::parse_json(line);
  if (!members) throw std::runtime_error("the journal holds a record that is no event");
  return decode(*members);
}

void read_journal(const base::Path& path, const EventVisitor& visit, const base::ChainPosition& from) {
  const auto scan =
      base::scan_chained_log(path, [&](std::string_view line) { visit(parse_event(line)); }, from);
  if (!scan.fault.empty() && !scan.torn) {
    throw policy::Halt(
        policy::HaltReason::objective_unverified,
        fmt::format("{} is damaged at record {}: {}", path.string(), scan.records + 1, scan.fault));
  }
}

void read_foreign_log(const base::Path& path, const base::LineVisitor& visit) {
  std::error_code unreadable;
  if (is_regular_file(path, unreadable) && ::access(path.c_str(), R_OK) == 0)
    base::scan_chained_log(path, visit);
}

void read_foreign_journal(const base::Path& path, const EventVisitor& visit) {
  read_foreign_log(path,
                   [&](std::string_view line) { visit(decode(base::parse_json(line).value_or(nullptr))); });
}

Journal::Journal(RunDir run, EventVisitor observer)
    : run_(std::move(run)),
      state_{.run_id = run_.id()},
      observer_(std::move(observer)),
      log_(run_.journal(), [this](std::string_view line) { state_.take(parse_event(line)); }) {
  // It may be of records that a power cut took.
  remove(run_.bookmark());
}

base::Strings Journal::unread_notes() const {
  const std::scoped_lock lock(mutex_);
  return state_.unread_notes;
}

std::uint64_t Journal::bytes() const {
  const std::scoped_lock lock(mutex_);
  return log_.bytes();
}

void Journal::hide(const Mask::Value& value) {
  const std::scoped_lock lock(mutex_);
  mask_.add(value);
}

void Journal::sync() {
  const std::scoped_lock lock(mutex_);
  log_.sync();
}

void Journal::append(Event& event) {
  const std::scoped_lock lock(mutex_);
  event.time = base::timestamp();
  base::Json line = encode(event);
  mask_.apply_to_record(line);
  log_.append(line);
  const Event stored = mask_.values().empty() ? event : decode(line);
  state_.take(stored);
  if (log_.bytes() - bookmarked_ >= kBytesBetweenBookmarks) {
    store_bookmark(run_, state_, log_.end());
    bookmarked_ = log_.bytes();
  }
  if (observer_) observer_(stored);
}

void Journal::log(records::Record record) {
  Event event{.record = std::move(record)};
  append(event);
}

}  // namespace bulkhead::runner
