// Storing actions.

#include <algorithm>

#include <fmt/format.h>

#include "base/system.h"
#include "runner/record/actions.h"
#include "runner/record/outputs.h"
#include "runner/record/tool_use.h"

namespace bulkhead::runner {
namespace {

// A step's share of the journal, for its commands and again for its tool calls.
constexpr std::uint64_t kShareBytes = 2 << 20;
// A long run must stay quick to resume and to verify.
constexpr std::uint64_t kLargeJournalBytes = 128 << 20;
constexpr std::uint64_t kShareOfLargeJournalBytes = 64 << 10;
// A line's time, type and link, and the line for a command's end.
constexpr std::uint64_t kFramingBytes = 400;
constexpr std::size_t kLastRecordsKept = 64;

constexpr std::size_t kCommandBytes = 16 << 10;
constexpr std::size_t kArgumentBytes = 8 << 10;
constexpr std::size_t kValueBytes = 1 << 10;
constexpr std::size_t kNameBytes = 256;

// Each of these returns whether it had to cut.
bool cut_text(std::string& text, std::size_t limit) {
  if (text.size() <= limit) return false;
  text = ends_of(text, limit);
  return true;
}

bool cut_list(base::Strings& list, std::size_t limit) {
  bool cut = false;
  std::size_t kept = 0;
  for (std::size_t bytes = 0; kept < list.size() && bytes < limit; ++kept) {
    cut = cut_text(list[kept], limit) || cut;
    bytes += list[kept].size() + 3;
  }
  if (kept == list.size()) return cut;
  list.resize(kept);
  return true;
}

bool cut_arguments(base::Json& arguments) {
  if (base::to_text(arguments).size() <= kArgumentBytes) return false;
  base::Json kept = base::Json::object();
  std::size_t bytes = 0;
  for (auto item = arguments.begin(); item != arguments.end() && bytes < kArgumentBytes; ++item) {
    std::string text = item->is_string() ? item->get<std::string>() : base::to_text(*item);
    const std::string name = item.key().substr(0, kNameBytes);
    kept[name] = cut_text(text, kValueBytes) ? base::Json(text) : *item;
    bytes += name.size() + text.size() + 6;
  }
  arguments = std::move(kept);
  return true;
}

// Written afresh first, so that no escape in the model's spelling hides a value from the mask.
base::Json masked_arguments(std::string_view given, const Mask& mask) {
  if (base::trim(given).empty()) return base::Json::object();
  const auto parsed = base::parse_json(given);
  const std::string text = mask.apply(parsed ? base::to_text(*parsed) : std::string(given));
  auto masked = base::parse_json(text);
  return masked && masked->is_object() ? std::move(*masked) : base::Json{{"input", text}};
}

}  // namespace

void ActionLog::begin_step(int iteration) {
  const std::scoped_lock lock(mutex_);
  iteration_ = iteration;
  count_ = 0;
  share_bytes_ = journal_.bytes() < kLargeJournalBytes ? kShareBytes : kShareOfLargeJournalBytes;
  commands_ = {};
  tool_calls_ = {};
  running_.clear();
}

std::uint64_t ActionLog::command_started(const base::Strings& argv, const std::string& cwd) {
  const std::scoped_lock lock(mutex_);
  const Mask& mask = journal_.mask();
  records::CommandStarted command{.iteration = iteration_, .action = ++count_, .cwd = mask.apply(cwd)};
  for (const std::string& word : argv) command.argv.push_back(mask.apply(word));
  command.cut = cut_list(command.argv, kCommandBytes);
  cut_text(command.cwd, kValueBytes);
  const bool held = is_spent(commands_);
  if (held) command.at = base::timestamp();
  running_[count_] = {std::chrono::steady_clock::now(), held};
  store(commands_, std::move(command));
  return count_;
}

void ActionLog::command_ended(std::uint64_t action, int status) {
  const std::scoped_lock lock(mutex_);
  const auto running = running_.extract(action);
  if (!running) return;
  const auto took = std::chrono::round<std::chrono::milliseconds>(std::chrono::steady_clock::now() -
                                                                  running.mapped().since);
  const records::CommandEnded ended{action, status, static_cast<std::uint64_t>(took.count())};
  if (running.mapped().held) {
    store(commands_, ended);
  } else {
    journal_.log(ended);
  }
}

void ActionLog::tool_called(const std::string& tool, const std::string& call_id, const std::string& model,
                            std::string_view arguments) {
  const std::scoped_lock lock(mutex_);
  const Mask& mask = journal_.mask();
  const auto name = [&](const std::string& text) { return mask.apply(text).substr(0, kNameBytes); };
  records::ToolCalled call{.iteration = iteration_,
                           .action = ++count_,
                           .tool = name(tool),
                           .call_id = name(call_id),
                           .model = name(model),
                           .arguments = masked_arguments(arguments, mask)};
  describe_tool_use(call);
  for (const bool cut : {cut_text(call.subject, kCommandBytes), cut_list(call.paths, kArgumentBytes),
                         cut_arguments(call.arguments)})
    call.cut = call.cut || cut;
  if (is_spent(tool_calls_)) call.at = base::timestamp();
  store(tool_calls_, std::move(call));
}

void ActionLog::end_step() {
  const std::scoped_lock lock(mutex_);
  running_.clear();
  if (commands_.omitted + tool_calls_.omitted > 0) {
    journal_.log(records::ActionsOmitted{iteration_, commands_.omitted, tool_calls_.omitted});
    if (show_) show_(fmt::format("[bulkhead left out {} actions]", commands_.omitted + tool_calls_.omitted));
  }
  for (Share* share : {&tool_calls_, &commands_}) {
    for (records::Record& record : std::exchange(*share, {}).last) write(std::move(record));
  }
}

void ActionLog::store(Share& share, records::Record record) {
  if (!is_spent(share)) {
    share.bytes += base::to_text(members_of(record)).size() + kFramingBytes;
    write(std::move(record));
    return;
  }
  share.last.push_back(std::move(record));
  if (share.last.size() <= kLastRecordsKept) return;
  if (!std::holds_alternative<records::CommandEnded>(share.last.front())) ++share.omitted;
  share.last.pop_front();
}

void ActionLog::write(records::Record record) {
  Event event{.record = std::move(record)};
  journal_.append(event);
  if (const auto action = action_in(event); action && show_) show_(action->line());
}

}  // namespace bulkhead::runner
