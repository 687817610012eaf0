#pragma once

#include "policy/settings.h"
#include "runner/record/journal.h"

namespace bulkhead::runner {

// Gives the journal's mask the keys, the secrets and the values of `--env NAME`, as this process has them.
void mask_secrets(Journal& journal, const policy::RunSettings& settings);

// Journals where `commit` adds a credential to the baseline: one of a known form, or one of the run's own.
void record_credentials_in(Journal& journal, const std::string& commit);

}  // namespace bulkhead::runner
