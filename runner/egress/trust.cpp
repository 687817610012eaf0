#include "runner/egress/trust.h"

#include <algorithm>
#include <array>
#include <memory>
#include <system_error>

#include <fmt/format.h>
#include <openssl/x509.h>

#include "base/crypto.h"
#include "base/libcrypto.h"
#include "base/text_file.h"
#include "policy/halt.h"
#include "proxy/wire/byte_reader.h"
#include "runner/egress/nss_store.h"

namespace bulkhead::runner {
namespace {

constexpr std::string_view kPemBegin = "-----BEGIN CERTIFICATE-----";
constexpr std::string_view kPemEnd = "-----END CERTIFICATE-----";

constexpr std::array kSystemBundles{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                    "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
constexpr std::string_view kSystemFolder = "/etc/ssl/certs";
// Where systems other than Debian keep what that folder has: our file, and its place.
constexpr auto kOtherSystemFiles = std::to_array<std::pair<const char*, const char*>>(
    {{"bundle.pem", "/etc/pki/tls/certs/ca-bundle.crt"},
     {"bundle.pem", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"},
     {"bundle.pem", "/etc/ssl/ca-bundle.pem"},
     {"bundle.pem", "/etc/ssl/cert.pem"},
     {"bundle.jks", "/etc/pki/java/cacerts"}});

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
  for (std::string_view line : base::file_lines(pem)) {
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

// What is shown to zones passes through here, since such a file can hold a private key too.
std::string only_certificates(std::string_view text) {
  std::string pem;
  for (const std::string& digits : certificates_in(text)) pem += to_pem(digits);
  return pem;
}

base::Strings der_of(std::string_view pem) {
  base::Strings certificates;
  for (const std::string& digits : certificates_in(pem)) {
    if (auto der = base::from_base64(digits)) certificates.push_back(std::move(*der));
  }
  return certificates;
}

void publish(const base::Path& file, const std::string& content) {
  base::write_file(file, content);
  // A zone may run as another user, whatever the umask is.
  std::filesystem::permissions(file, std::filesystem::perms(0644));
}

void publish_folder(const base::Path& folder) {
  std::filesystem::create_directory(folder);
  std::filesystem::permissions(folder, std::filesystem::perms(0755));
}

// OpenSSL finds an authority in a folder by the hash of its subject, followed by the first free number.
void add_by_hash(const base::Path& folder, const std::string& der) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(der.data());
  const std::unique_ptr<X509, void (*)(X509*)> certificate(
      LIBCRYPTO(d2i_X509)(nullptr, &bytes, static_cast<long>(der.size())), LIBCRYPTO(X509_free));
  if (!certificate) return;
  const unsigned long hash = LIBCRYPTO(X509_subject_name_hash)(certificate.get());
  const auto name = [&](int number) { return folder / fmt::format("{:08x}.{}", hash, number); };
  int number = 0;
  while (exists(symlink_status(name(number)))) ++number;
  publish(name(number), to_pem(base::to_base64(der)));
}

// A stand-in for the system's folder. Its other names lead where the host's do.
void publish_system_folder(const base::Path& folder, const std::string& added) {
  namespace fs = std::filesystem;
  publish_folder(folder);
  publish_folder(folder / "java");
  for (const char* name : {"ca-certificates.crt", "ca-bundle.crt"})
    fs::create_hard_link(folder / "../bundle.pem", folder / name);
  fs::create_hard_link(folder / "../bundle.jks", folder / "java/cacerts");
  std::error_code unreadable;
  const base::Path own = fs::canonical(kSystemFolder, unreadable);
  for (const auto& entry : fs::directory_iterator(own, unreadable)) {
    const base::Path name = entry.path().filename();
    const base::Path real = fs::canonical(entry, unreadable);
    if (!is_regular_file(real, unreadable) || exists(folder / name)) continue;
    if (real.parent_path() != own) {
      fs::create_symlink(real, folder / name);
    } else if (::access(real.c_str(), R_OK) == 0) {
      publish(folder / name, only_certificates(base::read_file(real)));
    }
  }
  for (const std::string& der : der_of(added)) add_by_hash(folder, der);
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
  const base::Strings certificates = der_of(pem);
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
    if (const auto text = base::read_file_if_present(file)) return only_certificates(*text);
  }
  return {};
}

TrustFolder::TrustFolder(base::Path folder, const std::string& system, const std::string& added)
    : folder_(std::move(folder)) {
  base::remove_tree(folder_);
  publish_folder(folder_);
  const std::string bundle = added + system;
  publish(folder_ / "added.pem", added);
  publish(folder_ / "bundle.pem", bundle);
  publish(folder_ / "bundle.jks", java_key_store(bundle));
  publish(folder_ / "wgetrc", "ca_certificate = " + trust_path("bundle.pem") + "\n");
  publish_system_folder(folder_ / "certs", added);
  publish_folder(folder_ / "nssdb");
  if (write_nss_store(folder_ / "nssdb/cert9.db", der_of(added)))
    std::filesystem::permissions(folder_ / "nssdb/cert9.db", std::filesystem::perms(0644));
}

TrustFolder::~TrustFolder() {
  std::error_code already_gone;
  std::filesystem::remove_all(folder_, already_gone);
}

void TrustFolder::show_to(zones::Step& step) const {
  step.mounts.push_back({folder_, trust_path()});
  step.covers.push_back({folder_ / "certs", std::string(kSystemFolder)});
  for (const auto& [name, place] : kOtherSystemFiles) step.covers.push_back({folder_ / name, place});
  // NSS opens its store for writing.
  step.home_links.push_back({".pki/nssdb", trust_path("nssdb"), true});
  for (const char* name : kBundleVariables) step.env[name] = trust_path("bundle.pem");
  for (const char* name : kAdditionVariables) step.env[name] = trust_path("added.pem");
  step.env["SYSTEM_WGETRC"] = trust_path("wgetrc");
  std::string& java = step.env["JAVA_TOOL_OPTIONS"];
  java += (java.empty() ? "" : " ") + ("-Djavax.net.ssl.trustStore=" + trust_path("bundle.jks"));
}

}  // namespace bulkhead::runner
