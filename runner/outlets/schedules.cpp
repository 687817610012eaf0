#include "runner/outlets/schedules.h"

#include <algorithm>
#include <cctype>
#include <sstream>

#include <fmt/format.h>

#include "clone/source.h"
#include "policy/formats/loopspec/cron.h"
#include "policy/halt.h"
#include "runner/outlets/notices.h"

namespace bulkhead::runner {
namespace {

using policy::UsageError;

constexpr std::string_view kExampleWorkflow =
#include "embedded/deploy/github/repair.yml.inc"
    ;

constexpr std::string_view kWorkflow = R"(# Runs the loop {name} under bulkhead. `bulkhead compile` wrote it.
#
# Commit it, and set
#   the variable BULKHEAD_GIT      where git can clone bulkhead from
#   the variable BULKHEAD_COMMIT   the full id of the commit to build
#   the secrets that the step "Run the loop" names
# For another agent than Claude Code, change what is installed and the key.
name: bulkhead {name}

on:
  workflow_dispatch:
{trigger}
permissions: {{}}

concurrency: bulkhead-{name}

jobs:
  loop:
    runs-on: ubuntu-24.04
    permissions:
{permissions}{preparation}      - name: Run the loop
        id: loop
        env:
          ANTHROPIC_API_KEY: ${{{{ secrets.ANTHROPIC_API_KEY }}}}
{secrets}        run: |
{commands}
{evidence})";

// systemd expands % everywhere, and in a command also $, \ and quotes.
std::string unit_path(const base::Path& path, std::string_view doubled) {
  std::string text;
  for (const char letter : path.string()) {
    if (std::iscntrl(static_cast<unsigned char>(letter)) != 0 || letter == '"' || letter == '\\')
      throw UsageError("a systemd unit can't name the path " + path.string() + "; use a plainer one");
    text.append(doubled.find(letter) == std::string_view::npos ? 1 : 2, letter);
  }
  return text;
}

std::string timer_lines(const ScheduledLoop& loop) {
  if (loop.on_push) throw UsageError("a timer knows of no push; give --target github");
  if (loop.cron.empty()) {
    return fmt::format("OnActiveSec=1s\nOnUnitInactiveSec={}s\n",
                       std::chrono::ceil<std::chrono::seconds>(loop.pause.value()).count());
  }
  std::string lines;
  for (const auto& times : policy::loopspec::cron_to_calendar(loop.cron))
    lines += "OnCalendar=" + times + "\n";
  return lines + "Persistent=true\n";
}

// The steps that every workflow needs are written once, in the example.
std::string_view example_between(std::string_view first, std::string_view next) {
  const std::string_view rest = kExampleWorkflow.substr(kExampleWorkflow.find(first));
  return rest.substr(0, rest.find(next));
}

std::string workflow_trigger(const ScheduledLoop& loop) {
  // A result's branch must not start another run.
  if (loop.on_push) return "  push:\n    branches-ignore: [\"loop/**\", \"bulkhead/**\"]\n";
  if (loop.cron.empty() && loop.pause)
    throw UsageError(
        "a workflow can't pause between runs; give the schedule a cron expression, or use a timer");
  if (loop.cron.empty()) return "";
  base::Strings fields;
  std::istringstream words(loop.cron);
  for (std::string word; words >> word;) fields.push_back(word);
  if (fields.size() != 5 || fields.back().find('7') != std::string::npos)
    throw UsageError(
        "GitHub takes a cron expression of five fields, with Sunday as 0; rewrite it, or use a timer");
  return "  schedule:\n    - cron: \"" + base::join(fields, " ") + "\"\n";
}

std::string path_in_repository(const base::Path& file) {
  const base::Path top = clone::find_top(file.parent_path());
  if (top.empty())
    throw UsageError("a workflow runs a file of its repository; move " + file.string() + " into one");
  const std::string path = "./" + file.lexically_relative(top).string();
  // GitHub expands that before any shell sees the quotes.
  if (path.find("${{") != std::string::npos)
    throw UsageError("a workflow can't name the path " + path + "; use a plainer one");
  return path;
}

bool has_run_flag(const CompileOrder& order, const std::string& name) {
  return std::ranges::any_of(
      order.run_flags, [&](const std::string& word) { return word == name || word.starts_with(name + "="); });
}

std::string workflow_command(const CompileOrder& order) {
  base::Strings words{"bulkhead", "run", path_in_repository(order.file)};
  words.insert(words.end(), order.run_flags.begin(), order.run_flags.end());
  // GitHub kills a job after six hours, and the run must have signed its receipt by then.
  if (!has_run_flag(order, "--max-duration")) words.insert(words.end(), {"--max-duration", "5h"});
  std::string command = base::shell_command(words) + " --run-id \"$RUN\"";
  const auto is_plain = [](unsigned char letter) { return letter >= ' ' && letter <= '~'; };
  if (!std::ranges::all_of(command, is_plain))
    throw UsageError("a workflow's path and flags must be ASCII, on one line; put the rest in the loop file");
  return command;
}

}  // namespace

std::map<std::string, std::string> timer_files(const ScheduledLoop& loop, const CompileOrder& order) {
  const std::string unit = "bulkhead-" + loop.name;
  const std::string service = fmt::format(
      "[Unit]\nDescription=One run of the loop {}\n\n"
      "[Service]\nType=oneshot\nWorkingDirectory={}\nExecStart=/bin/sh \"{}\"\n"
      "# For the provider's key, PATH and the channels' URLs.\nEnvironmentFile=-%E/bulkhead/{}.env\n"
      "# The zones' limits are cgroups beneath the unit's.\nDelegate=yes\n"
      "# bulkhead ends its own zones, and then signs the receipt.\nKillMode=mixed\n"
      "# The run waits at a gate.\nSuccessExitStatus=11\n",
      loop.name, unit_path(order.workdir, "%"), unit_path(order.folder / "run.sh", "%$"), unit);
  const std::string timer = fmt::format(
      "[Unit]\nDescription=Start the loop {}\n\n"
      "[Timer]\n{}AccuracySec=1s\n\n[Install]\nWantedBy=timers.target\n",
      loop.name, timer_lines(loop));
  return {{unit + ".service", service}, {unit + ".timer", timer}};
}

std::map<std::string, std::string> workflow_files(const ScheduledLoop& loop, const CompileOrder& order) {
  // Only the operator's flags let it write to the repository.
  const bool pushes = has_run_flag(order, "--push-to");
  std::string permissions = fmt::format("      contents: {}\n", pushes ? "write" : "read");
  if (has_run_flag(order, "--open-pr")) permissions += "      pull-requests: write\n";
  std::string secrets = pushes ? "          GITHUB_TOKEN: ${{ github.token }}\n" : "";
  for (const std::string& channel : loop.channels)
    secrets += fmt::format("          {0}: ${{{{ secrets.{0} }}}}\n", channel_variable(channel));
  const std::string commands =
      (pushes ? "          gh auth setup-git\n          " : "          ") + workflow_command(order) + "\n";
  return {
      {".github/workflows/bulkhead-" + loop.name + ".yml",
       fmt::format(
           kWorkflow, fmt::arg("name", loop.name), fmt::arg("trigger", workflow_trigger(loop)),
           fmt::arg("permissions", permissions),
           fmt::arg("preparation", example_between("    env:\n      RUN:", "      - name: Run the loop")),
           fmt::arg("secrets", secrets), fmt::arg("commands", commands),
           fmt::arg("evidence", example_between("      # The signing key", "\n      # Only this step")))}};
}

}  // namespace bulkhead::runner
