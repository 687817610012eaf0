#include "tests/support/servers/web_origin.h"

#include <httplib.h>

#include <mutex>
#include <optional>

#include "base/subprocess.h"
#include "tests/support/servers/listener.h"

namespace bulkhead::test {

void issue_certificate(const std::string& name, const base::Path& folder) {
  const std::string script = R"sh(
    issue() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "$@"; }
    issue -subj "/CN=Authority for $1" -keyout ca.key -out ca.pem
    issue -subj "/CN=$1" -keyout leaf.key -out leaf.pem -CA ca.pem -CAkey ca.key \
      -addext basicConstraints=CA:FALSE -addext "subjectAltName=DNS:$1")sh";
  const auto issued = base::run({.argv = {"sh", "-ec", script, "sh", name}, .cwd = folder});
  if (issued.status != 0) throw std::runtime_error(issued.err);
}

namespace {

std::unique_ptr<httplib::Server> tls_server(const std::string& name, const base::Path& folder) {
  issue_certificate(name, folder);
  return std::make_unique<httplib::SSLServer>((folder / "leaf.pem").c_str(), (folder / "leaf.key").c_str());
}

}  // namespace

struct WebOrigin::State {
  std::string name;
  Scheme scheme = Scheme::http;
  base::TempDir certificates;
  std::unique_ptr<httplib::Server> server;
  std::mutex mutex;
  std::vector<Request> seen;
  std::optional<Listener> listener;
};

WebOrigin::WebOrigin(std::string name, Scheme scheme) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.name = std::move(name);
  state.scheme = scheme;
  state.server = scheme == Scheme::https ? tls_server(state.name, state.certificates.path())
                                         : std::make_unique<httplib::Server>();
  const httplib::Server::Handler greet = [&state](const httplib::Request& request,
                                                  httplib::Response& response) {
    const std::scoped_lock lock(state.mutex);
    Request& kept = state.seen.emplace_back(Request{request.method, request.target, {}, request.body});
    for (const auto& [header, value] : request.headers) kept.headers[base::to_lower(header)] = value;
    response.set_content("hello", "text/plain");
  };
  state.listener.emplace(state.server->Get(".*", greet).Post(".*", greet));
}

WebOrigin::~WebOrigin() = default;

int WebOrigin::port() const {
  return state_->listener.value().port();
}

std::string WebOrigin::url() const {
  return (state_->scheme == Scheme::https ? "https://" : "http://") + state_->name + ":" +
         std::to_string(port());
}

base::Strings WebOrigin::flags() const {
  base::Strings flags{"--egress-allow", state_->name + ":" + std::to_string(port()), "--egress-resolve",
                      state_->name + "=127.0.0.1"};
  if (state_->scheme == Scheme::https)
    flags.insert(flags.end(), {"--upstream-ca", state_->certificates.path() / "ca.pem"});
  return flags;
}

std::vector<WebOrigin::Request> WebOrigin::seen() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->seen;
}

}  // namespace bulkhead::test
