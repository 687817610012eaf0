// Reads each input as a host, a URL, a rule and a path. A canonical form must read back as itself.

#include <arpa/inet.h>

#include "policy/halt.h"
#include "policy/net/rule.h"
#include "tests/fuzz/fuzzing.h"

void bulkhead::fuzz(std::string_view input) {
  using namespace policy;
  if (const auto host = Host::parse(input)) {
    require(Host::parse(host->text()) == host);
    require(host->name().find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.:") == std::string::npos);
    // The system's resolver must not take a name for an address.
    in_addr ignored{};
    require(host->address() || ::inet_aton(host->name().c_str(), &ignored) == 0);
  }
  if (const auto url = Url::parse(input)) {
    const auto again = Url::parse(url->text());
    require(again && again->endpoint == url->endpoint && again->target == url->target &&
            again->userinfo.empty());
  }
  static const Rule beneath_a = Rule::parse("example.com/a");
  if (beneath_a.admits({"GET", input}))
    require((percent_decoded(input) + "/").find("/../") == std::string::npos);
  try {
    const Rule rule = Rule::parse(input);
    require(rule.subdomains != rule.covers(rule.endpoint));
  } catch (const UsageError&) {
    return;
  }
}
