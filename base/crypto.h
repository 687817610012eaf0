#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace bulkhead::base {

class Hasher {
 public:
  // SHA-1 is here for git's object names alone.
  enum class Algorithm { sha256, sha1 };

  explicit Hasher(Algorithm algorithm = Algorithm::sha256);
  Hasher& update(std::string_view bytes);
  // Both give the digest of what has been fed so far; feeding may go on.
  std::string raw() const;
  std::string hex() const;

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256_hex(std::string_view bytes);

std::string to_base64(std::string_view bytes);
// Takes the standard and the URL-safe alphabet, padded or not.
std::optional<std::string> from_base64(std::string_view text);

bool equal_in_constant_time(std::string_view a, std::string_view b);

}  // namespace bulkhead::base
