#include "credentials/logins/sigv4.h"

#include <array>
#include <cctype>
#include <ctime>
#include <map>
#include <stdexcept>

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "base/crypto.h"
#include "base/libcrypto.h"

namespace bulkhead::credentials {
namespace {

constexpr std::string_view kSigningAlgorithm = "AWS4-HMAC-SHA256";

std::string hmac_sha256(std::string_view key, std::string_view text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (LIBCRYPTO(HMAC)(LIBCRYPTO(EVP_sha256)(), key.data(), static_cast<int>(key.size()),
                      reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
                      &size) == nullptr) {
    throw std::runtime_error("OpenSSL could not compute an HMAC");
  }
  return {digest.begin(), digest.begin() + size};
}

std::string compact_time(std::time_t time) {
  std::tm parts{};
  std::array<char, sizeof "20150830T123600Z"> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", ::gmtime_r(&time, &parts))};
}

std::string single_spaced(std::string_view value) {
  base::Strings words;
  for (const std::string_view word : base::split(base::trim(value), ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return base::join(words, " ");
}

}  // namespace

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || c == '-' || c == '.' || c == '_' || c == '~' ||
                       kept.find(c) != std::string_view::npos;
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

Headers signature_headers(const ModelRequest& request, const AwsKeys& keys, const SigningScope& scope) {
  const std::string time = compact_time(scope.time);
  Headers added{{"x-amz-date", time}};
  if (!keys.session_token.empty()) added.emplace_back("x-amz-security-token", keys.session_token);

  std::map<std::string, base::Strings> sorted;
  for (const auto& [name, value] : request.headers) sorted[name].push_back(single_spaced(value));
  for (const auto& [name, value] : added) sorted[name].push_back(value);
  std::string header_lines;
  base::Strings names;
  for (const auto& [name, values] : sorted) {
    header_lines += name + ":" + base::join(values, ",") + "\n";
    names.push_back(name);
  }
  const std::string signed_names = base::join(names, ";");
  // Every service but S3 has the path encoded a second time.
  const std::string canonical =
      fmt::format("{}\n{}\n\n{}\n{}\n{}", request.method, percent_encoded(request.target, "/"), header_lines,
                  signed_names, base::sha256_hex(request.body));

  const base::Strings parts{time.substr(0, time.find('T')), scope.region, scope.service, "aws4_request"};
  std::string key = "AWS4" + keys.secret;
  for (const std::string& part : parts) key = hmac_sha256(key, part);
  const std::string path = base::join(parts, "/");
  const std::string signature = base::to_hex(hmac_sha256(
      key, fmt::format("{}\n{}\n{}\n{}", kSigningAlgorithm, time, path, base::sha256_hex(canonical))));
  added.emplace_back("authorization", fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}",
                                                  kSigningAlgorithm, keys.id, path, signed_names, signature));
  return added;
}

}  // namespace bulkhead::credentials
