#include <algorithm>

#include <fmt/format.h>

#include "base/json.h"
#include "policy/halt.h"
#include "runner/cli/check_flags.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/host_text.h"
#include "runner/cli/terminal.h"
#include "runner/host/admission.h"
#include "runner/host/sink.h"
#include "runner/host/state_folder.h"
#include "zones/self_test.h"
#include "zones/view/view.h"

namespace bulkhead::runner {
namespace {

void show_layers(Invocation& call, const zones::Diagnosis& diagnosis) {
  const Palette palette(STDOUT_FILENO);
  for (const auto& layer : diagnosis.layers) {
    const bool broken = std::ranges::count(diagnosis.broken, layer.name) != 0;
    const std::string state = layer.enforced ? palette.good("holds  ")
                              : broken       ? palette.bad("BROKEN ")
                                             : palette.notable("missing");
    call.print(fmt::format("{} {:<14} {}\n", state, layer.name, palette.plain(layer.detail)));
    call.result()["layers"].push_back(
        {{"name", layer.name}, {"enforced", layer.enforced}, {"detail", layer.detail}});
  }
}

void show_mounts(Invocation& call, const zones::RuntimeOptions& options) {
  base::Strings paths;
  for (const auto& entry : zones::plan_view(options).entries) {
    const bool toolchain = entry.kind == zones::Entry::Kind::toolchain && !options.policy.in_containers();
    if (toolchain || entry.kind == zones::Entry::Kind::granted) paths.push_back(entry.path);
  }
  call.result()["mounts"] = paths;
  if (paths.empty()) return;
  call.print("\nBesides the system's folders, zones can read:\n  " +
             base::printable(base::join(paths, "\n  ")) + "\n");
}

void require_services(const zones::RuntimeOptions& options) {
  if (options.policy.services.empty()) return;
  const host::Slot slot = host::take_slot();
  const auto result = zones::make_runtime(options)->run({.argv = {"sh", "-c", ":"}});
  if (result.status != 0)
    throw policy::Halt(policy::HaltReason::workspace_invalid, "a step " + result.explanation);
}

void examine_terms(Invocation& call, const zones::Diagnosis& diagnosis) {
  show_host_policy(call);
  host::require_layers(diagnosis.layers);
  host::require_account({});
  host::require_writable_sink();
  const auto spent = host::spent_today();
  if (!spent) return;
  call.result()["host_policy"]["spent_today_usd"] = *spent;
  call.print("Your runs have spent " + policy::format_usd(*spent) + " today.\n");
}

void examine_host(Invocation& call, const zones::RuntimeOptions& options) {
  const zones::Diagnosis diagnosis = zones::diagnose(options);
  show_layers(call, diagnosis);
  show_mounts(call, options);
  if (!diagnosis.broken.empty()) {
    throw policy::Halt(
        policy::HaltReason::isolation_unsatisfiable,
        "don't run untrusted code on this host; broken: " + base::join(diagnosis.broken, ", "));
  }
  examine_terms(call, diagnosis);
  host::require_executable_state_folder();
  if (!base::find_program("git")) {
    throw policy::Halt(policy::HaltReason::workspace_invalid, "runs need git; install it, or add it to PATH");
  }
  require_services(options);
}

}  // namespace

int doctor_command(Invocation& call) {
  CheckFlags flags(call, CheckFlags::LoopYml::when_named);
  flags.add_probe_flags();
  std::string mutate_command;
  call.option("--mutate-cmd", "CMD", set_text(mutate_command),
              "Puts a bug into the code, which the check must catch");
  call.examples(
      "  bulkhead doctor\n  bulkhead doctor --cpus 2 --mount-ro /srv/fixtures\n"
      "  bulkhead doctor --check \"make test\" --mutate-cmd \"sed -i s/+/-/ calc.c\"");
  call.parse();
  examine_host(call, host::bounded({.policy = flags.settings.zones}));
  call.print("\nThis host can run zones.\n");
  const bool asks_about_check = std::ranges::any_of(
      call.flags(), [](const auto& flag) { return !flag.given.empty() && flag.among({"Check", "Probe"}); });
  if (asks_about_check) examine_check(call, flags.trial(), mutate_command);
  return 0;
}

}  // namespace bulkhead::runner
