#pragma once

#include "clone/repository.h"
#include "policy/settings.h"
#include "runner/record/journal.h"

namespace bulkhead::runner {

// Gives the journal's mask the keys, the secrets and the values of `--env NAME`, as this process has them.
void mask_secrets(Journal& journal, const policy::RunSettings& settings);

// Where `commit` adds a credential to the source's commit: one of a known form, or one of the run's own.
// That includes what an earlier session found in the same files, as it may have known other values.
base::Strings credentials_ever_seen_in(Journal& journal, clone::Repository& repository,
                                       const std::string& commit);
// Journals the places that this session finds, if there are any.
void record_credentials_in(Journal& journal, const std::string& commit);

}  // namespace bulkhead::runner
