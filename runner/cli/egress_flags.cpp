#include "runner/cli/egress_flags.h"

#include <filesystem>

#include "policy/net/rule.h"

namespace bulkhead::runner {
namespace {

// Keeps each value that `parse` accepts, as it was written.
template <typename Value>
Invocation::Setter checked_grant(base::Strings& grants, Value (*parse)(std::string_view)) {
  return [&grants, parse](const std::string& text) {
    parse(text);
    grants.push_back(text);
  };
}

}  // namespace

void add_route_flags(Invocation& call, policy::EgressSettings& settings) {
  call.list("--egress-resolve", "NAME=ADDRESS", checked_grant(settings.resolve, policy::Pin::parse),
            "Dial this address for an allowed name, even a private one");
  call.option("--egress-proxy", "URL", settings.upstream_proxy, "Send all traffic through this HTTP proxy");
  call.list(
      "--upstream-ca", "FILE",
      [&settings](const std::string& file) {
        settings.upstream_cas.push_back(file.empty() ? "" : std::filesystem::absolute(file));
      },
      "Also trust the certificates in this PEM file");
}

void add_egress_flags(Invocation& call, policy::EgressSettings& settings) {
  call.group("Egress");
  call.list("--egress-allow", "HOST[:PORT]", checked_grant(settings.allow, policy::Rule::parse),
            "Let the agent reach this host, inspected and logged (port 443; also '*.example.com' and "
            "'GET,HEAD example.com/path')");
  call.list("--egress-tunnel", "HOST:PORT", checked_grant(settings.tunnel, policy::Rule::parse_tunnel),
            "Let it reach this host without inspection, as ssh needs");
  add_route_flags(call, settings);
  call.list("--secret", "NAME@HOST", settings.secrets,
            "Give the agent a stand-in for $NAME, which becomes the real value on its way to HOST");
}

}  // namespace bulkhead::runner
