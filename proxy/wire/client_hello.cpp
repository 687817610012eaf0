#include "proxy/wire/client_hello.h"

#include "proxy/limits.h"
#include "proxy/wire/byte_reader.h"

namespace bulkhead::proxy {
namespace {

constexpr char kFirstRecordType = 20;
constexpr char kHandshakeRecord = 22;
constexpr char kLastRecordType = 24;
constexpr std::size_t kClientHelloMessage = 1;
constexpr std::size_t kServerNameExtension = 0;

// With two names, the proxy and the server could each pick another.
std::optional<std::string> only_server_name(std::string_view extension) {
  ByteReader outer(extension);
  ByteReader names(outer.counted(2));
  const bool is_host_name = names.number(1) == 0;
  const std::string_view name = names.counted(2);
  if (!is_host_name || name.empty() || names.left() + outer.left() > 0) return std::nullopt;
  return std::string(name);
}

ClientHello read_hello_message(std::string_view message) {
  ByteReader fields(message);
  fields.take(2 + 32);  // version, random
  fields.counted(1);    // session
  fields.counted(2);    // ciphers
  fields.counted(1);    // compression
  ByteReader extensions(fields.left() > 0 ? fields.counted(2) : "");
  ClientHello hello{ClientHello::Kind::hello};
  while (extensions.left() > 0) {
    const std::size_t type = extensions.number(2);
    const std::string_view content = extensions.counted(2);
    if (type != kServerNameExtension) continue;
    const bool repeated = hello.server_name.has_value();
    hello.server_name = only_server_name(content);
    if (repeated || !hello.server_name) return {ClientHello::Kind::malformed};
  }
  if (fields.failed() || fields.left() > 0 || extensions.failed()) return {ClientHello::Kind::malformed};
  return hello;
}

}  // namespace

ClientHello parse_client_hello(std::string_view bytes) {
  if (bytes.empty()) return {};
  // Any kind of record counts as TLS: some servers skip an alert that comes before the hello.
  if (bytes.front() < kFirstRecordType || bytes.front() > kLastRecordType)
    return {ClientHello::Kind::not_tls};

  ByteReader records(bytes.substr(0, kMaxClientHelloBytes));
  std::string handshake;
  while (records.left() > 0) {
    if (records.number(1) != kHandshakeRecord) return {ClientHello::Kind::malformed};
    records.take(2);  // version
    handshake += records.counted(2);
    if (handshake.empty()) continue;

    ByteReader message(handshake);
    if (message.number(1) != kClientHelloMessage) return {ClientHello::Kind::malformed};
    const std::string_view content = message.counted(3);
    if (!message.failed()) return read_hello_message(content);
  }
  return {bytes.size() < kMaxClientHelloBytes ? ClientHello::Kind::incomplete : ClientHello::Kind::malformed};
}

}  // namespace bulkhead::proxy
