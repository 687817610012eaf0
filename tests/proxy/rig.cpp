#include "tests/proxy/rig.h"

#include <fcntl.h>

#include "base/chained_log.h"
#include "proxy/wire/byte_reader.h"

namespace bulkhead::test {

Rig::Rig() : options{.run_dir = folder.path()} {}

std::string Rig::locate(const Server& server, const std::string& name) {
  options.egress.resolve.push_back(name + "=127.0.0.1");
  return name + ":" + std::to_string(server.port());
}

std::string Rig::allow(const Server& server, const std::string& name) {
  return options.egress.allow.emplace_back(locate(server, name));
}

proxy::Authority* Rig::authority() {
  if (!authority_) {
    const base::Path file = folder.path() / "servers.pem";
    base::write_file(file, authority_.emplace().certificate_pem());
    options.egress.upstream_cas.push_back(file);
  }
  return &*authority_;
}

void Rig::begin(runner::Grant grant, int iteration) {
  if (!gateway) {
    gateway.emplace(options, runner::HostTerms());
    verifier_.reset();
  }
  step = {.zone = grant == runner::Grant::setup ? policy::Zone::setup : policy::Zone::agent,
          .home = step.home};
  gateway->connect(step, grant, iteration);
  std::vector<base::Fd> sockets;
  for (const zones::Port& port : step.egress->ports) {
    sockets.push_back(bind_socket(sockets.size() < 2 ? "127.0.0.1" : kFirstStub, port.number, port.udp));
  }
  step.egress->serve(std::move(sockets));
}

std::vector<base::Json> Rig::end() {
  traffic = gateway->disconnect();
  return log();
}

std::vector<base::Json> Rig::log() const {
  std::vector<base::Json> records;
  const auto scan = base::scan_chained_log(folder.path() / "proxy.jsonl", [&](std::string_view line) {
    records.push_back(base::parse_json(line).value());
  });
  if (!scan.fault.empty()) throw std::runtime_error(scan.fault);
  return records;
}

Wire Rig::dial_proxy() const {
  return Wire::dial("127.0.0.1", policy::Url::parse(step.env.at("HTTPS_PROXY")).value().endpoint.port);
}

std::string Rig::ask(const std::string& request) const {
  Wire wire = dial_proxy();
  wire.send(request);
  return wire.read_message();
}

std::string Rig::get(const std::string& url, const std::string& more_fields) const {
  return ask("GET " + url + " HTTP/1.1\r\n" + more_fields + "\r\n");
}

Wire Rig::enter(const std::string& endpoint) const {
  Wire wire = dial_proxy();
  wire.send("CONNECT " + endpoint + " HTTP/1.1\r\n\r\n");
  const std::string response = wire.read_message();
  if (!response.starts_with("HTTP/1.1 200")) throw std::runtime_error(response);
  return wire;
}

Wire Rig::enter_tls(const std::string& endpoint) const {
  Wire wire = enter(endpoint);
  if (!wire.start_tls(expect(endpoint.substr(0, endpoint.rfind(':')))))
    throw std::runtime_error("TLS failed");
  return wire;
}

proxy::Owned<SSL> Rig::expect(const std::string& name) const {
  if (!verifier_) verifier_.emplace(base::open_file(step.mounts.at(0).host / "added.pem", O_RDONLY));
  return verifier_->expect(policy::Host::parse(name).value());
}

std::string Rig::resolve(const std::string& name) {
  Wire wire = Wire::dial("127.0.0.1", 53, true);
  wire.send(dns_question(name));
  const std::string reply = wire.read_some();
  if (reply.at(7) == 0) return "";
  return policy::Address::from_bytes(reply.substr(reply.size() - 4)).text();
}

pid_t Rig::proxy_pid() const {
  const std::string info = base::read_file("/proc/self/fdinfo/" + std::to_string(gateway->stopped_fd()));
  return std::stoi(info.substr(info.find("Pid:") + 4));
}

std::string dns_question(const std::string& name, int type) {
  std::string packet;
  for (const int word : {0x1234, 0x0100, 1, 0, 0, 0}) proxy::append_big_endian(packet, word, 2);
  for (const auto label : base::split(name, '.'))
    packet.append(1, static_cast<char>(label.size())).append(label);
  packet += '\0';
  for (const int word : {type, 1}) proxy::append_big_endian(packet, word, 2);
  return packet;
}

}  // namespace bulkhead::test
