#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "policy/halt.h"
#include "policy/model.h"
#include "runner/host/queue.h"

// What the host's policy allows each user across their runs. It is counted outside the state folder, which
// is the user's to choose and to empty. A folder that can't be used throws policy::Halt.
namespace bulkhead::runner::host {

policy::Halt day_spent(const std::string& shortfall = "");

// Leave to run, for as long as it lasts. Empty where there is no ceiling.
using Slot = std::optional<Ticket>;

// Waits for this user's turn, first telling `waiting` why, if it must. Throws base::Interrupted.
Slot take_slot(const std::function<void(const std::string& why)>& waiting);
// Tells standard error instead.
Slot take_slot();

// The file that this user's calls to that model count in; empty where they count in none.
base::Path daily_spend_file(const policy::ModelSettings& model);
// Throws unless the folder can be used and, for a model that costs money, some of the day's spend is left.
void require_account(const policy::ModelSettings& model);
// Nothing where it isn't counted.
std::optional<double> spent_today();

}  // namespace bulkhead::runner::host
