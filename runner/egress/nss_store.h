#pragma once

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::runner {

// Writes the cert9.db in which Chromium and other users of NSS find these authorities, given as DER. False,
// with nothing written, on a host without SQLite's library, which NSS itself needs.
bool write_nss_store(const base::Path& file, const base::Strings& authorities);

}  // namespace bulkhead::runner
