#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/json.h"
#include "base/text.h"
#include "runner/receipt/signing_key.h"

// Signed statements about the files beside a receipt: an export's manifest, and a reviewer's attestation.
namespace bulkhead::runner {

inline constexpr std::string_view kExportType = "urn:bulkhead:export:v1";
inline constexpr std::string_view kAttestationType = "urn:bulkhead:attestation:v1";

// A DSSE envelope whose in-toto Statement pins those files of `dir`.
std::string endorse(const base::Path& dir, const base::Strings& files, std::string_view type,
                    const base::Json& predicate, const SigningKey& key);

struct Endorsement {
  std::string fault;   // reads on from the file's name; empty when it holds
  std::string signer;  // the id of the trusted key that signed, if one did
  base::Json predicate = base::Json::object();
};

// It holds if a trusted key signed it, and it pins `files`, beside it, as they now are.
Endorsement check_endorsement(const base::Path& envelope, const base::Strings& files, std::string_view type,
                              std::span<const PublicKey> trusted);

}  // namespace bulkhead::runner
