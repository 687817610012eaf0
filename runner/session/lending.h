#pragma once

#include "clone/repository.h"
#include "policy/settings.h"
#include "runner/record/journal.h"

// The source is never mounted in a zone, so `--mount-ro` of an ignored file in it is served by a copy.
namespace bulkhead::runner {

struct Mounts {
  base::Strings shown;  // on the host; the zones refuse those that they must not show
  base::Strings lent;   // relative to the source
};

// Throws policy::Halt (credential_scope_invalid) for a path in the source that can't be lent.
Mounts divide_mounts(const policy::RunSettings& settings, const base::Path& source);

// Before the first work tree is made.
void lend_ignored_files(const policy::RunSettings& settings, const base::Path& source,
                        clone::Repository& repository, Journal& journal);

}  // namespace bulkhead::runner
