#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace bulkhead::credentials {

// Overwrites a secret with as many asterisks in a stream, even where it is split between pieces.
class Redactor {
 public:
  // An empty secret hides nothing.
  explicit Redactor(std::string secret = {}) : secret_(std::move(secret)) {}

  // Holds back only an ending that could begin the secret. `last` flushes.
  std::string feed(std::string_view piece, bool last);

 private:
  std::string secret_;
  std::string held_;
};

std::string redact(std::string_view text, const std::string& secret);

}  // namespace bulkhead::credentials
