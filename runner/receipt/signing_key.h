#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

struct evp_pkey_st;

namespace bulkhead::runner {

// The half of an Ed25519 key that checks receipts.
class PublicKey {
 public:
  // Every key in a PEM file. Throws policy::UsageError when it can't be read or holds anything else.
  static std::vector<PublicKey> read_all(const base::Path& file);

  std::string pem() const;
  // The SHA-256 of the key's DER form, in hex.
  const std::string& id() const { return id_; }
  bool accepts(std::string_view message, std::string_view signature) const;

 private:
  friend class SigningKey;
  explicit PublicKey(std::shared_ptr<evp_pkey_st> key);

  std::shared_ptr<evp_pkey_st> key_;
  std::string id_;
};

// This user's Ed25519 key, which lives in the state folder. A key file that is damaged, or that other users
// can read, throws policy::Halt and is never replaced: earlier receipts depend on it.
class SigningKey {
 public:
  // Makes the key on first use. Processes that race all end up with the same one.
  static SigningKey load_or_create(const base::Path& state_dir);
  static std::optional<SigningKey> load(const base::Path& state_dir);

  PublicKey public_key() const { return PublicKey(key_); }
  std::string sign(std::string_view message) const;

 private:
  explicit SigningKey(std::shared_ptr<evp_pkey_st> key) : key_(std::move(key)) {}

  std::shared_ptr<evp_pkey_st> key_;
};

}  // namespace bulkhead::runner
