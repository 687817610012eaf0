#pragma once

#include "policy/formats/loopspec/spec.h"
#include "policy/settings.h"
#include "runner/record/run_state.h"

// `notify`. A file names channels, and the operator's variables say where each leads.
namespace bulkhead::runner {

// The variable that has its URL.
std::string channel_variable(const std::string& channel);
// Throws policy::UsageError for a channel that leads nowhere.
void check_channels(const policy::loopspec::Notify& notify);
// Tells each channel how a halted run ended, if the policy says so. It is called once the receipt is signed,
// since a judge may veto what the driver took for success. Returns a notice or a warning for each channel.
std::vector<records::Record> send_notices(const RunState& run, const policy::RunSettings& settings);

}  // namespace bulkhead::runner
