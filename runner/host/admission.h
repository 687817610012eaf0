#pragma once

#include <memory>
#include <string_view>

#include "policy/settings.h"
#include "runner/egress/gateway.h"
#include "runner/host/accounts.h"
#include "zones/runtime.h"

// Where the host's policy is enforced. Without one, nothing here changes or refuses anything. A refusal is
// a policy::Halt that names the ceiling and the file.
namespace bulkhead::runner::host {

// For settings that nobody has asked for yet: what is above a ceiling comes down to it, so whatever is still
// above one later was asked for. A broken policy lowers nothing, and is reported by the checks.
void lower_defaults(policy::RunSettings& settings);
// The same for a run that may be older than the policy. It keeps its runtime.
void lower_caps(policy::RunSettings& settings);

// The time limit of a step that a person attends: the host's ceiling, or else none to speak of.
policy::Duration longest_step();
// For a command that runs what the user likes and leaves no receipt.
void require_unrecorded_commands(const std::string& command);

// Every ceiling that the settings can break. Starts and writes nothing.
void check_settings(const policy::RunSettings& settings);
// The options, checked, and with the toolchains and folders that the policy keeps from zones left out.
zones::RuntimeOptions bounded(zones::RuntimeOptions options);
void require_layers(const std::vector<zones::Layer>& layers);

// The way to a runtime for every command: all of the above, and the user's account and the sink. Steps
// then wait for take_slot.
std::unique_ptr<zones::Runtime> admit(const policy::RunSettings& settings,
                                      const zones::RuntimeOptions& options);

struct AdmittedCommand {
  Slot slot;
  std::unique_ptr<zones::Runtime> runtime;
};

// Both, for `exec`. `work` is the real path of the folder that it borrows, if any.
AdmittedCommand admit_command(const zones::RuntimeOptions& options, const GatewayOptions& gateway,
                              const base::Path& work);

// For a gateway that serves that model, which is checked too.
HostTerms gateway_terms(const policy::ModelSettings& model);

// For what is known only as it is used.
void check_egress(const policy::EgressSettings& expanded, const policy::ModelSettings& model);
void check_notification(std::string_view url);
void check_push(std::string_view remote);

}  // namespace bulkhead::runner::host
