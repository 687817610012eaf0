#pragma once

namespace bulkhead::runner::host {

// Throws policy::Halt if programs in the state folder can't be run. Work trees are kept there, and a zone
// can't lift that restriction from its view of them.
void require_executable_state_folder();

}  // namespace bulkhead::runner::host
