// Reads each input as a client's first bytes. Later bytes must never change a verdict.

#include "proxy/wire/client_hello.h"
#include "tests/fuzz/fuzzing.h"

void bulkhead::fuzz(std::string_view input) {
  using proxy::ClientHello;
  const ClientHello whole = proxy::parse_client_hello(input);
  require(!whole.server_name || (whole.kind == ClientHello::Kind::hello && !whole.server_name->empty()));
  for (const std::size_t size : {input.size() / 2, input.size() * 7 / 8}) {
    const ClientHello part = proxy::parse_client_hello(input.substr(0, size));
    require(part.kind == ClientHello::Kind::incomplete ||
            (part.kind == whole.kind && part.server_name == whole.server_name));
  }
}
