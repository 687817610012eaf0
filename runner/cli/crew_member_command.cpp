// The process of one attempt or parallel stage. Whoever started it reports the halt.

#include <cstdio>

#include <fmt/format.h>

#include "base/interrupts.h"
#include "policy/formats/loopflow/reader.h"
#include "runner/cli/live_page.h"
#include "runner/cli/output_queue.h"
#include "runner/cli/race_command.h"
#include "runner/cli/run_text.h"
#include "runner/loops/loopflow/driver.h"
#include "runner/outlets/beacon.h"
#include "runner/session/halting.h"
#include "runner/session/loop_kinds.h"
#include "runner/session/watchdog.h"

namespace bulkhead::runner {
namespace {

std::string tag_of(const records::Part& part) {
  const std::string attempt = part.attempt == 0 ? "" : std::to_string(part.attempt);
  return base::printable("[" + attempt + (attempt.empty() || part.stage.empty() ? "" : " ") + part.stage +
                         "]");
}

// In one write, since the others print to the same place, and over any live line there.
void print_tagged(const std::string& tag, const std::string& text) {
  const std::string start = (is_terminal(STDERR_FILENO) ? "\r\x1b[K" : "") + tag + " ";
  std::string lines;
  for (const std::string_view line : base::lines(text)) lines.append(start).append(line).append("\n");
  std::fputs(lines.c_str(), stderr);
}

void drive_member(const CrewMember& member, const std::string& tag) {
  Beacon beacon(member.settings.oversight.beacon);
  base::Child watchdog;
  SessionHooks hooks;
  hooks.event = [&](const Event& event) {
    beacon.take(event);
    print_tagged(tag, describe_event(event, Palette(STDERR_FILENO)));
  };
  hooks.recorded = [&](const RunDir& run) {
    for (const auto& line : beacon.start(run)) print_tagged(tag, base::printable(line));
    const bool is_attempt = member.brief.is_null();
    if (is_attempt && policy::loopflow::supervision_of(member.settings.file).live) open_live_page(run);
    if (member.settings.oversight.stall_timeout) watchdog = start_watchdog(run);
  };
  const auto driver = [&](Engine& engine) {
    return member.brief.is_null() ? loop_kind(member.settings.file.format).drive(engine)
                                  : loopflow::drive_stage(engine, member.brief);
  };
  const auto amend = [&](policy::RunSettings& settings) { settings = member.settings; };
  resume_run({.run = member.run, .amend = amend, .note = member.note}, driver, hooks);
}

}  // namespace

int crew_member_command(Invocation& call) {
  call.parse();
  const CrewMember member = receive_orders();
  const std::string tag = tag_of(status_of(member.run).part.value_or(records::Part()));
  base::catch_interrupts();
  {
    const LossyOutput lossy;
    try {
      drive_member(member, tag);
    } catch (const policy::Halt& halt) {
      print_tagged(tag, base::printable(halt.what()));
      record_halt_of_crashed_run(member.run, Conclusion::of(halt));
    }
    print_tagged(tag, fmt::format("{:6}{:<9} {}", "", "halted", status_of(member.run).word()));
  }
  // The others may be stopped only once this process has ended.
  stop_waiting_for_readers();
  return 0;
}

}  // namespace bulkhead::runner
