#include "policy/formats/small_plan.h"

#include <algorithm>
#include <map>

#include "base/text_file.h"
#include "policy/formats/loop_file/yaml.h"

namespace bulkhead::policy {
namespace {

using Kind = YamlNode::Kind;

const std::map<std::string, PlanTask::Status> kStatuses{
    {"pending", PlanTask::Status::open},        {"in_progress", PlanTask::Status::open},
    {"completed", PlanTask::Status::completed}, {"done", PlanTask::Status::completed},
    {"blocked", PlanTask::Status::blocked},     {"cancelled", PlanTask::Status::cancelled}};

class PlanReader {
 public:
  explicit PlanReader(const std::string& file) : file_(file) {}

  std::vector<PlanTask> read(std::string_view text) const {
    Diagnostics diagnostics;
    const auto plan = load_yaml(text, diagnostics);
    if (!plan) refuse(diagnostics.at(0).at, diagnostics.at(0).message);
    const YamlNode* list = plan->find("tasks");
    if (list == nullptr || list->kind != Kind::list) refuse(plan->at, "a plan needs `tasks`, a list");

    std::vector<PlanTask> tasks;
    std::set<std::string> ids;
    for (const YamlNode& node : list->items) {
      tasks.push_back(task(node));
      if (!ids.insert(tasks.back().id).second)
        refuse(node.at, "two tasks have the id " + cite(tasks.back().id));
    }
    for (std::size_t at = 0; at < tasks.size(); ++at) {
      for (const auto& id : tasks[at].dependencies) {
        if (ids.contains(id)) continue;
        refuse(list->items[at].at,
               "there is no task " + cite(id) + " to depend on" + did_you_mean(id, {ids.begin(), ids.end()}));
      }
    }
    return tasks;
  }

 private:
  [[noreturn]] void refuse(Position at, const std::string& message) const {
    throw Halt(HaltReason::workspace_invalid, describe({.message = message, .at = at}, file_));
  }

  std::string text_of(const YamlNode& map, std::string_view key) const {
    const YamlNode* node = map.find(key);
    if (node == nullptr || node->kind == Kind::null) return "";
    if (!node->is_scalar()) refuse(node->at, cite(key) + " must be text");
    return std::string(base::trim(node->text));
  }

  // One value stands for a list of one.
  base::Strings list_of(const YamlNode& map, std::string_view key) const {
    const YamlNode* node = map.find(key);
    if (node == nullptr || node->kind == Kind::null) return {};
    if (node->is_scalar()) return {node->text};
    base::Strings texts;
    for (const YamlNode& item : node->items) {
      if (node->kind != Kind::list || !item.is_scalar())
        refuse(item.at, cite(key) + " must be a list of texts");
      texts.push_back(item.text);
    }
    return texts;
  }

  void read_status(const YamlNode& node, PlanTask& task) const {
    task.status_text = text_of(node, "status");
    if (task.status_text.empty()) return;
    task.status_at = node.find("status")->key_at;
    const auto status = kStatuses.find(task.status_text);
    if (status == kStatuses.end()) {
      refuse(task.status_at, cite(task.status_text) +
                                 " is no status; say pending, in_progress, completed, blocked or cancelled");
    }
    task.status = status->second;
  }

  // SMALL's own `acceptance` is a list of criteria in prose, which must never be run as commands.
  void read_acceptance(const YamlNode& node, PlanTask& task) const {
    task.check = text_of(node, "check");
    const YamlNode* acceptance = node.find("acceptance");
    if (acceptance == nullptr) return;
    if (acceptance->kind == Kind::map) {
      if (task.check.empty()) task.check = text_of(*acceptance, "check");
      if (task.check.empty()) task.check = text_of(*acceptance, "command");
    } else if (acceptance->is_scalar() && task.check.empty()) {
      task.check = text_of(node, "acceptance");
    } else {
      std::ranges::move(list_of(node, "acceptance"), std::back_inserter(task.notes));
    }
  }

  PlanTask task(const YamlNode& node) const {
    PlanTask task{.id = text_of(node, "id"), .title = text_of(node, "title")};
    if (task.id.empty() || task.title.empty()) refuse(node.at, "a task needs an `id` and a `title`");
    read_status(node, task);
    task.dependencies = list_of(node, "dependencies");
    std::ranges::move(list_of(node, "depends_on"), std::back_inserter(task.dependencies));
    task.notes = list_of(node, "steps");
    read_acceptance(node, task);
    return task;
  }

  const std::string& file_;
};

}  // namespace

std::vector<PlanTask> read_small_plan(std::string_view text, const std::string& file) {
  return PlanReader(file).read(text);
}

std::string with_completed(std::string_view text, const std::vector<PlanTask>& tasks,
                           const std::set<std::string>& ids) {
  const auto lines = base::file_lines(text);
  // From the end of the text, so that no replacement moves the next.
  std::map<std::size_t, std::size_t, std::greater<>> statuses;
  for (const PlanTask& task : tasks) {
    const int number = task.status_at.line;
    // A line that speaks for several tasks, as an anchor does, is left alone.
    const auto sharers =
        std::ranges::count(tasks, number, [](const PlanTask& other) { return other.status_at.line; });
    if (!ids.contains(task.id) || number < 1 || number > std::ssize(lines) || sharers > 1) continue;
    const std::string_view line = lines[static_cast<std::size_t>(number - 1)];
    const auto at = line.find(task.status_text, static_cast<std::size_t>(task.status_at.column));
    if (at != std::string::npos && line.find_first_of("&*") > at)
      statuses[static_cast<std::size_t>(line.data() - text.data()) + at] = task.status_text.size();
  }
  std::string completed(text);
  for (const auto& [at, length] : statuses) completed.replace(at, length, "completed");
  return completed;
}

}  // namespace bulkhead::policy
