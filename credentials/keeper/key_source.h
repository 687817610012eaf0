#pragma once

#include <memory>
#include <string>

#include "base/json_fwd.h"

namespace bulkhead::credentials {

struct MintedKey {
  std::string key;
  std::string id;     // names it without giving it away
  std::string fault;  // why it can't be used, though it exists and must be revoked
};

// Both calls throw std::runtime_error, with a message that holds no key.
class KeySource {
 public:
  virtual ~KeySource() = default;

  virtual MintedKey mint() = 0;
  virtual void revoke(const MintedKey& minted) = 0;
};

// For the order that Keeper::mint sends.
std::unique_ptr<KeySource> make_key_source(const base::Json& order);

}  // namespace bulkhead::credentials
