#pragma once

#include <span>
#include <string>
#include <string_view>

#include "runner/receipt/signing_key.h"

// DSSE, the signed wrapper around an in-toto Statement.
namespace bulkhead::runner {

std::string sign_envelope(std::string_view statement, const SigningKey& key);

struct OpenedEnvelope {
  std::string fault;      // why it was refused; the rest is then empty
  std::string statement;  // exactly the bytes that were signed
  std::string signer;     // the id of the trusted key that signed them
};

OpenedEnvelope open_envelope(std::string_view text, std::span<const PublicKey> trusted);

}  // namespace bulkhead::runner
