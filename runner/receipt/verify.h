#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "runner/receipt/signing_key.h"
#include "runner/receipt/statement.h"

namespace bulkhead::runner {

struct Verification {
  std::optional<Statement> statement;  // only when the signature and both logs are good
  std::string signer;                  // the id of the trusted key that signed, if one did
  base::Strings faults;                // otherwise what is wrong; each begins with a file's name
  bool only_unsigned = true;  // no fault but a missing receipt, or records after those that were signed
};

// Checks receipt.json and both logs in `dir`, offline. The folder may come from anyone: logs are streamed,
// and the statement is parsed only once its signature holds. Whatever is wrong with it is a fault, not an
// exception.
Verification verify_receipt(const base::Path& dir, std::span<const PublicKey> trusted);

// The keys in those PEM files or, with none named, this user's own if there is one yet.
std::vector<PublicKey> trusted_keys(const base::Strings& key_files, const base::Path& state_dir);

}  // namespace bulkhead::runner
