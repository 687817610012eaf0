#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/net/address.h"

namespace bulkhead::proxy {

// A standard query with one question.
struct DnsQuery {
  std::string name;  // a dot within a label is written "\."
  bool wants_ipv4 = false;
  std::string echo;  // the header and question, which the reply repeats
};

std::optional<DnsQuery> parse_dns_query(std::string_view packet);

// Gives the name's IPv4 address, or says that it has no record of another type. Without an address, says
// that there is no such name.
std::string dns_reply(const DnsQuery& query, const std::optional<policy::Address>& address);

}  // namespace bulkhead::proxy
