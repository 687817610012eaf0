#include "zones/native/launcher/network.h"

#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "base/files.h"
#include "base/text.h"
#include "zones/kernel/process_table.h"

namespace bulkhead::zones {
namespace {

base::Fd ipv4_socket(int type) {
  return base::Fd(
      base::checked("create a socket", [&] { return ::socket(AF_INET, type | SOCK_CLOEXEC, 0); }));
}

ifreq interface_named(std::string_view name) {
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  return request;
}

// Empty for a protocol that the kernel lacks.
std::string net_table(const std::string& name) {
  return base::read_file_if_present("/proc/net/" + name).value_or("");
}

// The table starts with a line of names and a line of their values.
std::uint64_t ipv4_without_route() {
  const std::string table = net_table("snmp");
  const auto rows = base::lines(table);
  if (rows.size() < 2) return 0;
  const auto names = base::split(rows[0], ' ');
  const auto values = base::split(rows[1], ' ');
  const std::size_t column = std::ranges::find(names, "OutNoRoutes") - names.begin();
  return column < values.size() ? base::parse_number<std::uint64_t>(values[column]).value_or(0) : 0;
}

std::uint64_t ipv6_without_route() {
  return keyed_number(net_table("snmp6"), "Ip6OutNoRoutes").value_or(0);
}

std::size_t rows_with(const std::string& table, std::string_view mark) {
  return std::ranges::count_if(base::lines(table), [&](auto row) { return row.find(mark) != row.npos; });
}

}  // namespace

void bring_up_loopback() {
  const base::Fd socket = ipv4_socket(SOCK_DGRAM);
  ifreq loopback = interface_named("lo");
  loopback.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  base::checked("bring up loopback", [&] { return ::ioctl(socket.get(), SIOCSIFFLAGS, &loopback); });

  // With 127.0.0.1 alone, look-ups that use AI_ADDRCONFIG take the host to have no IPv4.
  ifreq second = interface_named("lo:1");
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
  std::memcpy(&second.ifr_addr, &address, sizeof address);
  base::checked("add a loopback address", [&] { return ::ioctl(socket.get(), SIOCSIFADDR, &second); });

  // Test suites that are used to root in a container listen on port 80.
  base::write_file("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
}

base::Fd bind_port(Port port) {
  base::Fd socket = ipv4_socket(port.udp ? SOCK_DGRAM : SOCK_STREAM);
  if (port.is_spare()) return socket;
  const std::string what = "listen on port " + std::to_string(port.number);
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port.number)};
  base::checked(what, [&] {
    return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  });
  if (!port.udp) base::checked(what, [&] { return ::listen(socket.get(), SOMAXCONN); });
  return socket;
}

std::uint64_t count_network_attempts() {
  return ipv4_without_route() + ipv6_without_route();
}

std::size_t count_listeners() {
  constexpr std::string_view kTcpListening = ":0000 0A ";
  constexpr std::string_view kUnixListening = " 00010000 ";
  return rows_with(net_table("tcp"), kTcpListening) + rows_with(net_table("tcp6"), kTcpListening) +
         rows_with(net_table("unix"), kUnixListening);
}

}  // namespace bulkhead::zones
