#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace bulkhead::proxy {

// What a client's first bytes say about TLS.
struct ClientHello {
  enum class Kind { incomplete, not_tls, malformed, hello };

  Kind kind = Kind::incomplete;
  std::optional<std::string> server_name;
};

// Follows a hello that is split over several records.
ClientHello parse_client_hello(std::string_view bytes);

}  // namespace bulkhead::proxy
