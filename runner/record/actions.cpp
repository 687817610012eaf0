// Reading actions back.

#include "runner/record/actions.h"

#include <algorithm>
#include <ranges>

namespace bulkhead::runner {
namespace {

// The script alone, where a shell was given one.
std::string command_line(const base::Strings& argv) {
  if (argv.size() < 3) return base::shell_command(argv);
  const std::string program = base::Path(argv.front()).filename();
  const auto options = std::views::counted(argv.begin() + 1, std::ssize(argv) - 2);
  const auto is_option = [](const std::string& word) { return word.starts_with('-'); };
  const auto takes_script = [](const std::string& word) { return word == "-c" || word == "-lc"; };
  const bool script = (program == "sh" || program == "bash") && std::ranges::all_of(options, is_option) &&
                      std::ranges::any_of(options, takes_script);
  return script ? argv.back() : base::shell_command(argv);
}

// An escape sequence is shown and not dropped, since it may hold a part of the command.
std::string on_one_line(std::string_view text, std::size_t longest) {
  std::string line;
  for (const char c : base::trim(text)) {
    if (line.size() >= longest && (static_cast<unsigned char>(c) & 0xC0) != 0x80)
      return base::printable(line) + "...";
    if (c == '\n') {
      line += "\\n";
    } else if (c == '\x1b') {
      line += "\\x1b";
    } else {
      line += c == '\t' ? ' ' : c;
    }
    // Bytes that continue no character must not make the line endless.
    if (line.size() > 2 * longest) break;
  }
  return base::printable(line);
}

}  // namespace

std::string Action::line(std::size_t longest) const {
  if (source == Source::command) return on_one_line("$ " + subject, longest);
  std::string about = subject;
  if (!paths.empty()) about += (about.empty() ? "" : " in ") + base::join(paths, ", ");
  if (about.empty() && !arguments.empty()) about = base::to_text(arguments);
  return on_one_line(tool + " " + about, longest);
}

bool Action::is_housekeeping() const {
  return !argv.empty() && base::Path(argv.front()).filename() == "git";
}

std::optional<Action> action_in(const Event& event) {
  if (const auto* command = event.as<records::CommandStarted>()) {
    return Action{.iteration = command->iteration,
                  .time = command->at.empty() ? event.time : command->at,
                  .kind = "command",
                  .subject = command_line(command->argv),
                  .cut = command->cut,
                  .argv = command->argv,
                  .cwd = command->cwd};
  }
  const auto* call = event.as<records::ToolCalled>();
  if (call == nullptr) return std::nullopt;
  return Action{.source = Action::Source::tool_call,
                .iteration = call->iteration,
                .time = call->at.empty() ? event.time : call->at,
                .kind = call->kind,
                .subject = call->subject,
                .paths = call->paths,
                .cut = call->cut,
                .tool = call->tool,
                .call_id = call->call_id,
                .model = call->model,
                .arguments = call->arguments.is_object() ? call->arguments : base::Json::object()};
}

void Actions::take(const Event& event) {
  if (event.as<records::StepStarted>() != nullptr) {
    ++steps;
    running.clear();
  }
  if (const auto* gap = event.as<records::ActionsOmitted>()) omitted.push_back(*gap);
  if (const auto* started = event.as<records::CommandStarted>()) running[started->action] = all.size();
  if (auto action = action_in(event)) all.emplace_back(std::move(*action)).step = steps;
  if (const auto* ended = event.as<records::CommandEnded>()) {
    const auto place = running.extract(ended->action);
    if (!place) return;
    all[place.mapped()].status = ended->status;
    all[place.mapped()].duration_ms = ended->duration_ms;
  }
}

Actions read_actions(const base::Path& folder) {
  Actions actions;
  read_foreign_journal(RunDir{folder}.journal(), [&](const Event& event) { actions.take(event); });
  return actions;
}

}  // namespace bulkhead::runner
