// Reads each input as a DNS query, and answers it.

#include "proxy/wire/dns.h"
#include "tests/fuzz/fuzzing.h"

void bulkhead::fuzz(std::string_view input) {
  const auto query = proxy::parse_dns_query(input);
  if (!query) return;
  require(input.starts_with(query->echo));
  for (const auto& address : {policy::Address::parse("127.64.0.1"), std::optional<policy::Address>()}) {
    const std::string reply = proxy::dns_reply(*query, address);
    // It never needs TCP, and is never taken for a query.
    require(reply.size() <= 512 && reply.starts_with(input.substr(0, 2)) && !proxy::parse_dns_query(reply));
  }
}
