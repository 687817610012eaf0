#include "credentials/redactor.h"

#include <algorithm>

namespace bulkhead::credentials {

std::string Redactor::feed(std::string_view piece, bool last) {
  std::string text = std::exchange(held_, {}).append(piece);
  if (secret_.empty()) return text;
  const std::size_t size = secret_.size();
  for (std::size_t at = 0; (at = text.find(secret_, at)) != std::string::npos; at += size) {
    text.replace(at, size, size, '*');
  }
  if (last) return text;
  std::size_t kept = std::min(text.size(), size - 1);
  while (!text.ends_with(std::string_view(secret_).substr(0, kept))) --kept;
  held_ = text.substr(text.size() - kept);
  text.resize(text.size() - kept);
  return text;
}

std::string redact(std::string_view text, const std::string& secret) {
  return Redactor(secret).feed(text, true);
}

}  // namespace bulkhead::credentials
