#include "runner/egress/trust.h"

#include <algorithm>
#include <array>
#include <system_error>

#include "base/crypto.h"
#include "policy/halt.h"
#include "proxy/wire/byte_reader.h"

namespace bulkhead::runner {
namespace {

constexpr std::string_view kPemBegin = "-----BEGIN CERTIFICATE-----";
constexpr std::string_view kPemEnd = "-----END CERTIFICATE-----";

constexpr std::array kSystemBundles{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                    "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};

// Each of these replaces a program's list of authorities.
constexpr std::array kBundleVariables{
    "SSL_CERT_FILE",    "CURL_CA_BUNDLE",    "GIT_SSL_CAINFO",     "REQUESTS_CA_BUNDLE",
    "PIP_CERT",         "CARGO_HTTP_CAINFO", "BUNDLE_SSL_CA_CERT", "AWS_CA_BUNDLE",
    "CONDA_SSL_VERIFY", "NIX_SSL_CERT_FILE", "HEX_CACERTS_PATH",   "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"};
// Each of these adds to it.
constexpr std::array kAdditionVariables{"NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "DENO_CERT"};

std::string trust_path(std::string_view file = "") {
  return std::string(zones::kSupportDir) + "/trust" + (file.empty() ? "" : "/") + std::string(file);
}

// Each certificate's base64 digits.
base::Strings certificates_in(std::string_view pem) {
  base::Strings certificates;
  std::optional<std::string> digits;
  for (std::string_view line : base::lines(base::without_bom(pem))) {
    line = base::trim(line);
    if (line == kPemBegin) {
      digits.emplace();
    } else if (digits && line == kPemEnd) {
      certificates.push_back(*std::exchange(digits, {}));
    } else if (digits) {
      *digits += line;
    }
  }
  return certificates;
}

std::string to_pem(std::string_view digits) {
  std::string pem = std::string(kPemBegin) + "\n";
  for (std::size_t at = 0; at < digits.size(); at += 64) pem.append(digits.substr(at, 64)).append("\n");
  return pem.append(kPemEnd).append("\n");
}

// The JVM reads no PEM. Its JKS format ends in a digest keyed by a password, here the customary one.
std::string java_key_store(const std::string& pem) {
  constexpr std::uint32_t kMagic = 0xfeedfeed;
  constexpr int kVersion = 2;
  constexpr int kTrustedCertificate = 2;
  std::string store;
  const auto append_counted = [&](std::string_view bytes, int width) {
    proxy::append_big_endian(store, bytes.size(), width);
    store += bytes;
  };
  base::Strings certificates;
  for (const std::string& digits : certificates_in(pem)) {
    if (auto der = base::from_base64(digits)) certificates.push_back(std::move(*der));
  }
  proxy::append_big_endian(store, kMagic, 4);
  proxy::append_big_endian(store, kVersion, 4);
  proxy::append_big_endian(store, certificates.size(), 4);
  for (std::size_t index = 0; index < certificates.size(); ++index) {
    proxy::append_big_endian(store, kTrustedCertificate, 4);
    append_counted("authority-" + std::to_string(index), 2);
    proxy::append_big_endian(store, 0, 8);  // its date
    append_counted("X.509", 2);
    append_counted(certificates[index], 4);
  }
  std::string password;
  for (const char c : std::string_view("changeit")) proxy::append_big_endian(password, c, 2);
  return store + base::Hasher(base::Hasher::Algorithm::sha1)
                     .update(password)
                     .update("Mighty Aphrodite")
                     .update(store)
                     .raw();
}

}  // namespace

std::string read_extra_authorities(const base::Strings& files) {
  std::string pem;
  for (const std::string& file : files) {
    base::Strings certificates;
    try {
      certificates = certificates_in(base::read_file(file));
    } catch (const std::exception& error) {
      throw policy::UsageError(std::string("--upstream-ca: ") + error.what());
    }
    const auto is_der = [](const std::string& digits) {
      return base::from_base64(digits).value_or("").starts_with("\x30");
    };
    if (certificates.empty() || !std::ranges::all_of(certificates, is_der)) {
      throw policy::UsageError(
          "--upstream-ca " + base::shell_quote(file) +
          ": expected PEM certificates; `openssl x509 -inform der` converts a binary one");
    }
    for (const std::string& digits : certificates) pem += to_pem(digits);
  }
  return pem;
}

std::string read_system_authorities() {
  base::Strings candidates(kSystemBundles.begin(), kSystemBundles.end());
  if (const auto chosen = base::env("SSL_CERT_FILE")) candidates.insert(candidates.begin(), *chosen);
  for (const std::string& file : candidates) {
    const auto text = base::read_file_if_present(file);
    if (!text) continue;
    // The result is shown to zones, and such a file can hold a private key too.
    std::string pem;
    for (const std::string& digits : certificates_in(*text)) pem += to_pem(digits);
    return pem;
  }
  return {};
}

TrustFolder::TrustFolder(base::Path folder, const std::string& system, const std::string& added)
    : folder_(std::move(folder)) {
  namespace fs = std::filesystem;
  base::remove_tree(folder_);
  fs::create_directory(folder_);
  // A zone may run as another user, whatever the umask is.
  fs::permissions(folder_, fs::perms(0755));
  const auto publish = [&](const char* name, const std::string& content) {
    base::write_file(folder_ / name, content);
    fs::permissions(folder_ / name, fs::perms(0644));
  };
  const std::string bundle = added + system;
  publish("added.pem", added);
  publish("bundle.pem", bundle);
  publish("bundle.jks", java_key_store(bundle));
  publish("wgetrc", "ca_certificate = " + trust_path("bundle.pem") + "\n");
}

TrustFolder::~TrustFolder() {
  std::error_code already_gone;
  std::filesystem::remove_all(folder_, already_gone);
}

void TrustFolder::show_to(zones::Step& step) const {
  step.mounts.push_back({folder_, trust_path()});
  for (const char* name : kBundleVariables) step.env[name] = trust_path("bundle.pem");
  for (const char* name : kAdditionVariables) step.env[name] = trust_path("added.pem");
  step.env["SYSTEM_WGETRC"] = trust_path("wgetrc");
  std::string& java = step.env["JAVA_TOOL_OPTIONS"];
  java += (java.empty() ? "" : " ") + ("-Djavax.net.ssl.trustStore=" + trust_path("bundle.jks"));
}

}  // namespace bulkhead::runner
