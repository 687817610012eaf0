#include "runner/engine/journal.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/system.h"
#include "policy/halt.h"

namespace bulkhead::runner {
namespace {

base::Json parse_event(std::string_view line) {
  auto event = base::parse_json(line);
  if (!event || !event->contains("type"))
    throw std::runtime_error("the journal holds a record that is no event");
  return std::move(*event);
}

}  // namespace

void read_journal(const base::Path& path, const EventVisitor& visit) {
  const auto scan = base::scan_chained_log(path, [&](std::string_view line) { visit(parse_event(line)); });
  if (!scan.fault.empty() && !scan.torn) {
    throw policy::Halt(
        policy::HaltReason::objective_unverified,
        fmt::format("{} is damaged at record {}: {}", path.string(), scan.records + 1, scan.fault));
  }
}

Journal::Journal(const base::Path& path, EventVisitor observer)
    : observer_(std::move(observer)), log_(path, [this](std::string_view line) {
        base::Json event = parse_event(line);
        if (event.contains("effect")) unreplayed_.emplace_back(line);
        if (event["type"] == "gate_answered") answer_ = std::move(event);
      }) {
  effects_ = unreplayed_.size();
  resumed_ = !caught_up();
}

base::Json Journal::record(std::string_view type, const base::Json& members) {
  base::Json event{{"time", base::timestamp()}, {"type", type}};
  if (!members.is_null()) event.update(members);
  log_.append(event);
  if (observer_) observer_(event);
  return event;
}

base::Json Journal::record_effect(std::string_view type, const base::Json& members) {
  base::Json numbered{{"effect", next_effect()}};
  if (!members.is_null()) numbered.update(members);
  base::Json event = record(type, numbered);
  ++effects_;
  return event;
}

std::optional<base::Json> Journal::replay(std::string_view type) {
  replayed_ = !unreplayed_.empty();
  if (!replayed_) return std::nullopt;
  base::Json event = parse_event(unreplayed_.front());
  unreplayed_.pop_front();
  if (event["type"] != type) {
    throw policy::Halt(
        policy::HaltReason::invariant_failed,
        fmt::format("effect {} of the journal is {}, but the loop now asks for \"{}\"; start a new run",
                    event["effect"].dump(), event["type"].dump(), type));
  }
  return event;
}

std::string Journal::upcoming() const {
  return unreplayed_.empty() ? "" : parse_event(unreplayed_.front())["type"].get<std::string>();
}

const base::Json* Journal::answer_to_next_effect() const {
  return answer_.is_object() && answer_["gate"] == next_effect() ? &answer_ : nullptr;
}

}  // namespace bulkhead::runner
