#pragma once

#include <chrono>
#include <map>
#include <string>

// Only helper programs use this folder, as it loads cpp-httplib and libssl.
namespace bulkhead::credentials {

// A request from the host to a service that the operator named. Never one that a zone chose.
struct ServiceCall {
  std::string method = "POST";
  std::string url;
  std::map<std::string, std::string> headers;
  std::string json_body;
  std::string egress_proxy;  // as --egress-proxy; a service with a private address is called directly
  std::string ca_file;       // in place of the system's authorities
  std::chrono::seconds patience{25};  // for the reply
};

struct ServiceReply {
  std::string origin;  // for messages, since the rest of a URL can be a secret
  int status = 0;
  std::string body;

  bool succeeded() const { return status / 100 == 2; }
};

// Throws std::runtime_error when there is no reply. The message has no path, header or password.
ServiceReply call_service(const ServiceCall& call);

}  // namespace bulkhead::credentials
