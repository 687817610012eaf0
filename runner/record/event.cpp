#include "runner/record/event.h"

#include "runner/record/codec.h"

namespace bulkhead::runner {
namespace {

// Leaves `record` unknown if none of its kinds has that type.
template <typename... Kinds>
void read_record(Field line, std::variant<Kinds...>& record) {
  const std::string type = line["type"].text();
  std::ignore =
      ((type == Kinds::kType && (codec::read(line, record.template emplace<Kinds>()), true)) || ...);
}

}  // namespace

std::string_view Event::type() const {
  return std::visit([](const auto& kind) { return kind.kType; }, record);
}

base::Json members_of(const records::Record& record) {
  return std::visit([](const auto& kind) { return codec::to_json(kind); }, record);
}

base::Json encode(const Event& event) {
  base::Json line{{"time", event.time}, {"type", event.type()}};
  if (event.effect != 0) line["effect"] = event.effect;
  line.update(members_of(event.record));
  if (event.synced) line["synced"] = true;
  return line;
}

Event decode(const base::Json& line) {
  const Field field(line);
  Event event{
      .time = field["time"].text(), .effect = field["effect"].count(), .synced = field["synced"].flag()};
  read_record(field, event.record);
  return event;
}

base::Strings first_paths(const base::Strings& paths) {
  constexpr std::ptrdiff_t kListed = 100;
  return {paths.begin(), paths.begin() + std::min(std::ssize(paths), kListed)};
}

}  // namespace bulkhead::runner
