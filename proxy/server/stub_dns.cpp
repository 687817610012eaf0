#include "proxy/server/stub_dns.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include "proxy/limits.h"
#include "proxy/wire/byte_reader.h"
#include "proxy/wire/dns.h"

namespace bulkhead::proxy {
namespace {

constexpr std::uint32_t kFirstStubAddress = 0x7f400001;  // 127.64.0.1

bool is_reverse_name(const std::string& name) {
  return name.ends_with(".in-addr.arpa") || name.ends_with(".ip6.arpa");
}

}  // namespace

Task<> StubDns::serve(base::Fd udp_socket) {
  Socket socket(std::move(udp_socket));
  for (;;) {
    co_await socket.readable();
    std::array<char, 1024> packet;
    sockaddr_in client{};
    auto* const address = reinterpret_cast<sockaddr*>(&client);
    socklen_t address_size = sizeof client;
    const ssize_t size = ::recvfrom(socket.fd(), packet.data(), packet.size(), 0, address, &address_size);
    if (size <= 0) continue;
    if (const auto query = parse_dns_query({packet.data(), static_cast<std::size_t>(size)})) {
      const std::string reply = dns_reply(*query, answer(query->name));
      ::sendto(socket.fd(), reply.data(), reply.size(), 0, address, address_size);
    }
  }
}

std::optional<policy::Address> StubDns::answer(const std::string& name) {
  const auto host = policy::Host::parse(name);
  if (!host) {
    log_refusal(name, {"it is not a host name"});
    return std::nullopt;
  }
  if (const auto known = addresses_.find(*host); known != addresses_.end()) return known->second;
  if (host->name() == "localhost") return policy::Address::parse("127.0.0.1");

  auto denial = policy_.check_name(*host);
  if (!denial && addresses_.size() == kMaxNamesPerStep) denial = {"this step has looked up too many names"};
  if (denial) {
    // Servers and tools ask for the names of local addresses all the time, with no wish to go anywhere.
    if (!is_reverse_name(host->name())) log_refusal(host->name(), *denial);
    return std::nullopt;
  }
  std::string bytes;
  append_big_endian(bytes, kFirstStubAddress + addresses_.size(), 4);
  const auto address = policy::Address::from_bytes(bytes);
  addresses_.emplace(*host, address);
  hosts_.emplace(address, *host);
  return address;
}

void StubDns::log_refusal(const std::string& name, const policy::Denial& denial) {
  // One look-up is several queries.
  if (refused_.contains(name)) return;
  if (refused_.size() < kMaxNamesPerStep) refused_.insert(name);
  log_.write({.kind = "dns", .host = name, .reason = denial.reason, .remedy = denial.remedy});
}

policy::Host StubDns::host_at(const policy::Address& address) const {
  if (const auto known = hosts_.find(address); known != hosts_.end()) return known->second;
  // The zone's /etc/hosts answers for this name, which the operator may have granted like any other.
  const policy::Host literal(address);
  const bool by_name = address == policy::Address::parse("127.0.0.1") && policy_.check_name(literal);
  return by_name ? *policy::Host::parse("localhost") : literal;
}

}  // namespace bulkhead::proxy
