#include "runner/egress/nss_store.h"

#include <dlfcn.h>

#include <array>
#include <stdexcept>

#include <fmt/format.h>

#include "base/crypto.h"
#include "proxy/wire/byte_reader.h"

namespace bulkhead::runner {
namespace {

// The table has a column for each PKCS #11 attribute that NSS knows, named by its number.
constexpr auto kAttributeRanges =
    std::to_array<std::pair<std::uint32_t, std::uint32_t>>({{0x0, 0x3},
                                                            {0x10, 0x12},
                                                            {0x80, 0x8b},
                                                            {0x90, 0x90},
                                                            {0x100, 0x10c},
                                                            {0x110, 0x111},
                                                            {0x120, 0x129},
                                                            {0x130, 0x134},
                                                            {0x160, 0x166},
                                                            {0x170, 0x170},
                                                            {0x180, 0x181},
                                                            {0x200, 0x202},
                                                            {0x210, 0x210},
                                                            {0x300, 0x302},
                                                            {0x400, 0x406},
                                                            {0x480, 0x482},
                                                            {0x500, 0x503},
                                                            {0x40000211, 0x40000212},
                                                            {0x80000001, 0x80000001},
                                                            {0xce534351, 0xce534358},
                                                            {0xce534364, 0xce534369},
                                                            {0xce534373, 0xce534374},
                                                            {0xce536351, 0xce536360},
                                                            {0xce5363b4, 0xce5363b5},
                                                            {0xd5a0db00, 0xd5a0db00}});

// Class, on a token, private, label, issuer, serial number, modifiable; then value, type, subject and id.
constexpr std::string_view kCertificateRow =
    "INSERT INTO nssPublic (id, a0, a1, a2, a3, a81, a82, a170, a11, a80, a101, a102) VALUES "
    "({}, X'00000001', X'01', X'00', X'{}', X'{}', X'{}', X'01', X'{}', X'00000000', X'{}', X'{}');";
// The same seven; then a trusted authority for servers, no trust for clients, code and mail, no step-up, and
// the certificate's SHA-1.
constexpr std::string_view kTrustRow =
    "INSERT INTO nssPublic (id, a0, a1, a2, a3, a81, a82, a170, ace536358, ace536359, ace53635a, ace53635b, "
    "ace536360, ace5363b4) VALUES ({}, X'ce534353', X'01', X'00', X'{}', X'{}', X'{}', X'01', X'ce534352', "
    "X'ce534353', X'ce534353', X'ce534353', X'00', X'{}');";

struct DerElement {
  std::string_view whole;
  std::string_view content;
};

// Takes one off the front. Empty where the bytes are no DER.
DerElement take_element(std::string_view& bytes) {
  proxy::ByteReader reader(bytes);
  reader.take(1);
  const std::size_t first = reader.number(1);
  const std::string_view content = first < 0x80 ? reader.take(first) : reader.counted(first - 0x80);
  const std::string_view whole = bytes.substr(0, bytes.size() - reader.left());
  bytes.remove_prefix(whole.size());
  return reader.failed() ? DerElement{} : DerElement{whole, content};
}

std::string rows_for(std::string_view certificate, std::size_t index) {
  std::string_view fields = certificate;
  for (int depth = 0; depth < 2; ++depth) fields = take_element(fields).content;
  if (fields.starts_with('\xa0')) take_element(fields);  // the version
  const std::string serial = base::to_hex(take_element(fields).whole);
  take_element(fields);  // the algorithm
  const std::string issuer = base::to_hex(take_element(fields).whole);
  take_element(fields);  // the validity
  const std::string subject = base::to_hex(take_element(fields).whole);
  if (subject.empty()) return {};
  const std::string label = base::to_hex(fmt::format("bulkhead authority {}", index + 1));
  const std::string digest = base::Hasher(base::Hasher::Algorithm::sha1).update(certificate).hex();
  return fmt::format(kCertificateRow, 2 * index + 1, label, issuer, serial, base::to_hex(certificate),
                     subject, digest) +
         fmt::format(kTrustRow, 2 * index + 2, label, issuer, serial, digest);
}

std::string nss_script(const base::Strings& authorities) {
  std::string script =
      "PRAGMA synchronous=OFF; PRAGMA journal_mode=OFF; BEGIN;"
      "CREATE TABLE nssPublic (id PRIMARY KEY UNIQUE ON CONFLICT ABORT";
  for (const auto& [first, last] : kAttributeRanges) {
    for (std::uint32_t number = first; number <= last; ++number) script += fmt::format(", a{:x}", number);
  }
  script += ");";
  for (std::size_t index = 0; index < authorities.size(); ++index)
    script += rows_for(authorities[index], index);
  return script + "COMMIT;";
}

}  // namespace

bool write_nss_store(const base::Path& file, const base::Strings& authorities) {
  // Loaded only here, like OpenSSL, so that no other command waits for it.
  static void* const sqlite = ::dlopen("libsqlite3.so.0", RTLD_LAZY);
  if (sqlite == nullptr) return false;
  const auto open = reinterpret_cast<int (*)(const char*, void**)>(::dlsym(sqlite, "sqlite3_open"));
  const auto execute =
      reinterpret_cast<int (*)(void*, const char*, void*, void*, void*)>(::dlsym(sqlite, "sqlite3_exec"));
  const auto close = reinterpret_cast<int (*)(void*)>(::dlsym(sqlite, "sqlite3_close"));
  const std::string script = nss_script(authorities);
  void* database = nullptr;
  int error = open(file.c_str(), &database);
  if (error == 0) error = execute(database, script.c_str(), nullptr, nullptr, nullptr);
  close(database);
  if (error != 0)
    throw std::runtime_error(
        fmt::format("can't write {} (SQLite error {}); is its disk full?", file.string(), error));
  return true;
}

}  // namespace bulkhead::runner
