#include "runner/review/audit_trail.h"

#include <algorithm>

#include "policy/glob.h"

namespace bulkhead::runner::review {
namespace {

constexpr std::size_t kMatchesShown = 5;

bool runs_command(const Action& action) {
  return action.source == Action::Source::command || action.kind == "shell" || action.kind == "other";
}

bool path_matches(const std::string& glob, std::string_view path) {
  for (const std::string_view start : {"/work/", "./"}) {
    if (path.starts_with(start)) path.remove_prefix(start.size());
  }
  const std::string pattern = glob.find('/') == std::string::npos ? "**/" + glob : glob;
  return policy::glob_matches(pattern, path) ||
         policy::glob_matches(pattern + (pattern.ends_with('/') ? "**" : "/**"), path);
}

bool has_matching_word(const std::string& glob, std::string_view command) {
  for (std::size_t at = 0; at < command.size();) {
    const std::size_t end = std::min(command.find_first_of(" \t\n'\"`;|&<>()=,", at), command.size());
    if (end > at && path_matches(glob, command.substr(at, end - at))) return true;
    at = end + 1;
  }
  return false;
}

void add_match(base::Strings& matches, const std::string& line) {
  if (matches.size() < kMatchesShown && std::ranges::count(matches, line) == 0) matches.push_back(line);
}

base::Strings or_doubt(base::Strings matches, bool incomplete) {
  if (matches.empty() && incomplete) return {"perhaps: the journal does not list all that the run did"};
  return matches;
}

}  // namespace

base::Strings Trail::with_command(const std::string& text) const {
  base::Strings matches;
  bool incomplete = lacks_actions;
  for (const Action& action : actions) {
    if (!runs_command(action)) continue;
    incomplete = incomplete || action.cut;
    const bool found = action.subject.find(text) != std::string::npos ||
                       base::join(action.argv, " ").find(text) != std::string::npos;
    if (found) add_match(matches, action.line());
  }
  return or_doubt(std::move(matches), incomplete);
}

base::Strings Trail::with_path(const std::string& glob) const {
  base::Strings matches;
  const auto is_wanted = [&](const std::string& path) { return path_matches(glob, path); };
  for (const std::string& path : changed) {
    if (is_wanted(path)) add_match(matches, "changed " + path);
  }
  for (const Action& action : actions) {
    if (std::ranges::any_of(action.paths, is_wanted) ||
        (runs_command(action) && has_matching_word(glob, action.subject)))
      add_match(matches, action.line());
  }
  return or_doubt(std::move(matches), lacks_actions || lacks_changes);
}

Trail read_trail(const base::Path& folder) {
  Trail trail;
  Actions actions;
  std::string step_began;
  read_foreign_journal(RunDir{folder}.journal(), [&](const Event& event) {
    actions.take(event);
    if (event.as<records::StepStarted>() != nullptr) step_began = event.time;
    const auto* step = event.as<records::Step>();
    if (step == nullptr) return;
    const base::Strings changed = step->changed.value_or(base::Strings());
    trail.changed.insert(trail.changed.end(), changed.begin(), changed.end());
    trail.lacks_changes = trail.lacks_changes || step->files_changed.value_or(0) > changed.size();
    if (step->command.empty()) return;
    actions.all.push_back({.iteration = step->iteration,
                           .step = actions.steps,
                           .time = step_began,
                           .kind = "step",
                           .subject = step->command,
                           .status = step->status,
                           .duration_ms = step->duration_ms});
  });
  trail.actions = std::move(actions.all);
  trail.lacks_actions = !actions.omitted.empty();
  return trail;
}

}  // namespace bulkhead::runner::review
