#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "runner/egress/gateway.h"
#include "tests/proxy/peers.h"

namespace bulkhead::test {

// The real proxy, with the test itself in the zone's place: it binds the step's sockets, and is the client.
class Rig {
 public:
  // The address that the DNS stub gives to a step's first name. The granted ports are bound there alone,
  // since the test's servers have them on 127.0.0.1.
  static constexpr const char* kFirstStub = "127.64.0.1";

  Rig();

  // Lets `name` resolve to the server, and returns NAME:PORT.
  std::string locate(const Server& server, const std::string& name = "api.test");
  std::string allow(const Server& server, const std::string& name = "api.test");
  // Signs the servers' certificates; the proxy is told to trust it.
  proxy::Authority* authority();

  void begin(runner::Grant grant = runner::Grant::agent, int iteration = 1);
  // Ends the step, and returns all of the log.
  std::vector<base::Json> end();
  std::vector<base::Json> log() const;

  Wire dial_proxy() const;
  // Sends the bytes on a new connection, and returns the response.
  std::string ask(const std::string& request) const;
  std::string get(const std::string& url, const std::string& more_fields = "") const;
  // Through CONNECT; throws unless that is granted.
  Wire enter(const std::string& endpoint) const;
  // The same under TLS, trusting what a zone would.
  Wire enter_tls(const std::string& endpoint) const;
  proxy::Owned<SSL> expect(const std::string& name) const;
  // The address, or empty when there is no such name.
  static std::string resolve(const std::string& name);

  pid_t proxy_pid() const;

  base::TempDir folder;
  runner::GatewayOptions options;
  std::optional<runner::Gateway> gateway;
  zones::Step step;
  runner::StepTraffic traffic;

 private:
  std::optional<proxy::Authority> authority_;
  mutable std::optional<proxy::Verifier> verifier_;
};

std::string dns_question(const std::string& name, int type = 1);

}  // namespace bulkhead::test
