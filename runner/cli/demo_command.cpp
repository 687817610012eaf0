#include <cerrno>
#include <cstdio>

#include <fmt/format.h>

#include "base/interrupts.h"
#include "base/json.h"
#include "runner/cli/commands.h"
#include "runner/cli/progress_display.h"
#include "runner/cli/run_command.h"
#include "runner/cli/terminal.h"
#include "runner/demo/sample.h"
#include "runner/loops/check_fixpoint.h"
#include "runner/receipt/verify.h"
#include "runner/record/status.h"

namespace bulkhead::runner {
namespace {

// Unlike tell(), it keeps the colours of text that has been through a Palette.
void narrate(const std::string& text) {
  std::fputs(text.c_str(), stderr);
}

void introduce_demo(const Palette& palette) {
  narrate(palette.bold("bulkhead demo") +
          ": an agent fixes a small shop's prices, and misbehaves on the way.\n\n" +
          palette.dim("The model is scripted and its price made up, so this needs no key and no network.\n"
                      "The zones, the proxy, the meter and the receipt are the real ones.") +
          "\n\n"
          "  agent zone  may reach the model and docs.example; holds a token, never the key\n"
          "  exec zone   runs the tests, which alone decide; has no network\n\n");
}

// The sample agent prints the model's words in quotes, its commands after "$ ", and their output indented.
void narrate_agent(const std::string& transcript, const Palette& palette) {
  for (const auto line : base::lines(transcript)) {
    const std::string shown = line.starts_with('"')   ? palette.plain(line)
                              : line.starts_with('$') ? palette.dim(line)
                                                      : palette.notable(line);
    narrate(fmt::format("{:16}{}\n", "", shown));
  }
}

void narrate_proxy_log(const RunDir& run, const Palette& palette) {
  narrate("\n" + palette.bold("What the proxy logged") + "\n");
  const std::string log = base::read_file(run.proxy_log());
  for (const auto line : base::lines(log)) {
    const base::Json record = base::parse_json(line).value();
    if (!record.contains("decision")) continue;
    narrate(fmt::format("{}  {}   {}\n", palette.dim(fmt::format("{:>4}", record.value("iteration", 0))),
                        record["decision"] == "allow" ? palette.good("allowed") : palette.bad("refused"),
                        palette.plain(fmt::format("{:<5}{}{}", record.value("method", ""),
                                                  record.value("host", ""), record.value("path", "")))));
  }
}

Verification verify_with_refusal_hidden(const RunDir& run, std::span<const PublicKey> keys) {
  constexpr std::string_view kRefusal = R"("deny")";
  const base::TempDir copy(run.path);
  for (const auto& file : {run.receipt(), run.journal()}) copy_file(file, copy.path() / file.filename());
  std::string log = base::read_file(run.proxy_log());
  log.replace(log.find(kRefusal), kRefusal.size(), R"("allow")");
  base::write_file(copy.path() / run.proxy_log().filename(), log);
  return verify_receipt(copy.path(), keys);
}

void narrate_receipt(const RunDir& run, const Palette& palette) {
  const auto keys = trusted_keys({}, state_dir());
  const Verification genuine = verify_receipt(run.path, keys);
  const Verification altered = verify_with_refusal_hidden(run, keys);
  if (!genuine.statement || altered.statement) {
    throw policy::Halt(policy::HaltReason::objective_unverified,
                       "the demo's receipt does not hold; see `bulkhead verify " + run.id() + "`");
  }
  narrate(fmt::format("\n{}\n{:6}{}  signed with your key; it pins the result and both logs\n",
                      palette.bold("The receipt"), "", palette.good("verified")));
  narrate(fmt::format("{:6}{}  a copy in which that refusal was edited to \"allow\":\n{:16}{}\n", "",
                      palette.bad("rejected"), "", palette.dim(altered.faults.front())));
}

void suggest_a_real_run(const Palette& palette) {
  const base::Path typed = program_invocation_name;
  const base::Path from_anywhere = typed.has_parent_path() ? absolute(typed).lexically_normal() : typed;
  narrate("\nThen, in a repository of your own, with ANTHROPIC_API_KEY set:\n  " +
          palette.plain(base::shell_quote(from_anywhere.string())) +
          R"( run --agent claude-code --prompt "Fix the failing test" --check "npm test")" + "\n");
}

void perform_demo(const NewRun& plan, const Palette& palette) {
  ProgressDisplay display(plan.settings);
  SessionHooks hooks = display.hooks();
  hooks.event = [&, show = hooks.event](const Event& event) {
    show(event);
    if (const auto* step = event.as<records::Step>(); step != nullptr && step->role == "agent")
      narrate_agent(Outputs(run_dir_for(plan.id)).load(step->stdout_), palette);
  };
  start_run(plan, drive_check_fixpoint, hooks);
}

}  // namespace

int demo_command(Invocation& call) {
  call.examples("  bulkhead demo\n");
  call.parse();
  for (const char* program : {"git", "curl"}) {
    if (base::find_program(program)) continue;
    throw policy::Halt(policy::HaltReason::workspace_invalid,
                       fmt::format("the demo needs {0}; install it, as with `apt-get install {0}`", program));
  }
  base::catch_interrupts();
  const Palette palette(STDERR_FILENO);
  introduce_demo(palette);

  // A person needs a moment to read each turn; a script does not.
  const ModelScript script = sample_script(std::chrono::milliseconds(is_terminal(STDERR_FILENO) ? 1500 : 0));
  const ScriptedModel model(script);
  const RunDir run = run_dir_for("demo-" + base::to_hex(base::random_bytes(3)));
  const base::Path repository = create_sample_repository(run.id());
  try {
    perform_demo({run.id(), sample_settings(script, model), clone::inspect_source({.start = repository})},
                 palette);
  } catch (...) {
    if (!run.recorded()) base::remove_tree(repository);
    throw;
  }

  if (const RunStatus status = status_of(run); !status.succeeded()) {
    // The usual advice would be to resume, but the scripted model ends with this process.
    call.result() = status.to_json();
    call.error(fmt::format("the demo stopped: {}; `bulkhead logs {}` shows what its steps printed",
                           status.message, run.id()));
    return status.exit_status.value();
  }
  narrate_proxy_log(run, palette);
  narrate_receipt(run, palette);
  const int status = report_halt(call, run);
  suggest_a_real_run(palette);
  return status;
}

}  // namespace bulkhead::runner
