#pragma once

#include <set>
#include <string>
#include <vector>

#include "policy/formats/loop_file/diagnostic.h"

namespace bulkhead::policy {

struct PlanTask {
  enum class Status { open, completed, blocked, cancelled };

  std::string id;
  std::string title;
  Status status = Status::open;
  base::Strings dependencies;
  base::Strings notes;  // its steps, and criteria that are not commands
  std::string check;    // empty when it has none

  // Where its status is written, if it is.
  std::string status_text;
  Position status_at;
};

// The tasks of a SMALL plan. Members that bulkhead has no use for are other tools' business. Halts, naming
// the file and the line, if it is malformed.
std::vector<PlanTask> read_small_plan(std::string_view text, const std::string& file);

// The plan's text with these tasks' statuses set to completed, and all else as it was.
std::string with_completed(std::string_view text, const std::vector<PlanTask>& tasks,
                           const std::set<std::string>& ids);

}  // namespace bulkhead::policy
