#include "policy/net/rule.h"

#include <algorithm>

#include "policy/halt.h"

namespace bulkhead::policy {
namespace {

constexpr std::string_view kCapitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

bool is_dot_segment(std::string_view segment) {
  // Some servers drop ";parameters", or what follows a decoded "?" or "#", or trailing spaces.
  segment = segment.substr(0, segment.find_first_of(";?#"));
  return segment.starts_with('.') && segment.find_first_not_of(". ") == std::string_view::npos;
}

// Whether every server reads the path as staying beneath its own prefixes, however often it decodes it.
bool stays_in_place(std::string_view path) {
  const std::string decoded = percent_decoded(path);
  const auto is_odd = [](unsigned char c) { return c < ' ' || c == '\\' || c == 0xc0 || c == 0xc1; };
  return percent_decoded(decoded) == decoded && decoded.find("%u") == std::string::npos &&
         std::ranges::none_of(decoded, is_odd) &&
         std::ranges::none_of(base::split(decoded, '/'), is_dot_segment);
}

base::Strings parse_methods(std::string_view text) {
  base::Strings methods;
  for (const std::string_view word : base::split(text, ',')) {
    const std::string_view method = base::trim(word);
    if (method.empty() || method.find_first_not_of(kCapitals) != std::string_view::npos) {
      throw UsageError("methods are capitals with commas between them, as in 'GET,HEAD example.com'");
    }
    methods.emplace_back(method);
  }
  return methods;
}

std::string parse_path_prefix(std::string_view text) {
  if (text.ends_with("/*")) text.remove_suffix(1);
  while (text.ends_with('/')) text.remove_suffix(1);
  const auto is_plain = [](char c) { return c > ' ' && c < 0x7f && c != '*' && c != '?' && c != '#'; };
  if (!std::ranges::all_of(text, is_plain) || !stays_in_place(text)) {
    throw UsageError("a path is a plain prefix such as /org/repo, with no wildcard, query or dot segment");
  }
  return std::string(text);
}

// Methods are in capitals, so anything else before a comma or a space is another host or preset.
void refuse_several(std::string_view text) {
  const std::size_t gap = text.substr(0, text.find('/')).find_first_of(",; ");
  if (gap == std::string_view::npos) return;
  const std::string first = base::to_lower(text.substr(0, gap));
  const base::Strings methods{"get", "head", "post", "put", "patch", "delete", "options"};
  if (text.find_first_not_of(kCapitals) == gap || std::ranges::count(methods, first) > 0) return;
  throw UsageError("give one at a time: a flag each, or in a file a list in brackets, as in [npm, pypi]");
}

Rule parse_hosts(std::string_view text, std::uint16_t default_port) {
  const bool subdomains = text.starts_with("*.");
  auto endpoint = Endpoint::parse(text.substr(subdomains ? 2 : 0), default_port);
  if (!endpoint || (subdomains && endpoint->host.address())) {
    throw UsageError(default_port == 0 ? "expected HOST:PORT, such as example.com:22"
                                       : "expected HOST[:PORT], such as example.com or '*.example.com:8443'");
  }
  if (subdomains && endpoint->host.is_public_suffix()) {
    throw UsageError("anyone can register a name under " + endpoint->host.name() +
                     ", a public suffix; name the hosts that you need");
  }
  return {std::move(*endpoint), subdomains};
}

}  // namespace

Rule Rule::parse(std::string_view text) {
  text = base::trim(text);
  if (text.find("://") != std::string_view::npos) {
    throw UsageError("expected HOST[:PORT], not a URL; leave out the scheme, and add :80 for plain HTTP");
  }
  refuse_several(text);
  base::Strings methods;
  if (const auto space = text.rfind(' '); space != std::string_view::npos) {
    methods = parse_methods(text.substr(0, space));
    text.remove_prefix(space + 1);
  }
  const std::string_view hosts = text.substr(0, text.find('/'));
  Rule rule = parse_hosts(hosts, kHttpsPort);
  rule.methods = std::move(methods);
  rule.path = parse_path_prefix(text.substr(hosts.size()));
  if (rule.endpoint.host.address() &&
      base::parse_number<std::uint8_t>(text.substr(std::min(hosts.size() + 1, text.size())))) {
    throw UsageError("address ranges can't be allowed; name each host");
  }
  return rule;
}

Rule Rule::parse_tunnel(std::string_view text) {
  refuse_several(base::trim(text));
  return parse_hosts(base::trim(text), 0);
}

bool Rule::covers(const Host& host) const {
  return subdomains ? host.is_beneath(endpoint.host) : host == endpoint.host;
}

bool Rule::admits(const RequestShape& request) const {
  if (!methods.empty()) {
    const bool disguised_upload = request.has_body && (request.method == "GET" || request.method == "HEAD");
    if (request.hides_method || disguised_upload) return false;
    if (std::ranges::find(methods, request.method) == methods.end()) return false;
  }
  if (path.empty()) return true;
  return request.path.starts_with(path) &&
         (request.path.size() == path.size() || request.path[path.size()] == '/') &&
         stays_in_place(request.path);
}

Pin Pin::parse(std::string_view text) {
  const auto parts = base::split(base::trim(text), '=');
  if (parts.size() == 2) {
    const auto host = Host::parse(parts[0]);
    const auto bracketed = Host::parse(parts[1]);
    const auto address = bracketed ? bracketed->address() : Address::parse(parts[1]);
    if (host && address) return {*host, *address};
  }
  throw UsageError("expected NAME=ADDRESS, such as db.internal=10.0.0.5");
}

SecretGrant SecretGrant::parse(std::string_view text) {
  const auto parts = base::split(base::trim(text), '@');
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (parts.size() == 2 && !parts[0].empty() && std::ranges::all_of(parts[0], is_word)) {
    if (const auto host = Host::parse(parts[1])) return {std::string(parts[0]), *host};
    if (const auto at = Endpoint::parse(parts[1], 0)) return {std::string(parts[0]), at->host, at->port};
  }
  throw UsageError("expected a variable's name and one host, such as FORGE_TOKEN@forge.example.com");
}

Url parse_upstream_proxy(std::string_view text) {
  auto url = Url::parse(text);
  if (!url || url->tls || url->target != "/") throw UsageError("expected http://[USER:PASSWORD@]HOST:PORT");
  return std::move(*url);
}

}  // namespace bulkhead::policy
