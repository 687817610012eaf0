#include "runner/session/loop_file/consent.h"

#include <algorithm>
#include <set>

#include "base/crypto.h"
#include "credentials/provider.h"
#include "policy/net/rule.h"
#include "runner/record/store.h"

namespace bulkhead::runner {
namespace {

using policy::Request;

base::Path consent_path(const LoopFile& file) {
  return state_dir() / "trust" / (base::sha256_hex(file.path.native()) + ".json");
}

bool within_budget(const Request& request, double usd) {
  return request.kind == Request::Kind::budget_usd &&
         base::parse_number<double>(request.value).value_or(usd + 1) <= usd;
}

bool is_provider_host(const Request& request, const std::string& provider) {
  if (request.kind != Request::Kind::host || provider.empty()) return false;
  const auto host = credentials::find_provider(provider).host();
  const auto asked = policy::Rule::parse(request.value);
  return !asked.subdomains && asked.covers(policy::Rule::parse(host).endpoint);
}

// The name of a request's kind, and its value. An allowlist may have many thousands.
using RequestSet = std::set<std::pair<std::string, std::string>>;

RequestSet::value_type key_of(const Request& request) {
  return {std::string(name(request.kind)), request.value};
}

}  // namespace

Requests requests_of(const LoopFile& file, const std::string& provider) {
  Requests requests;
  RequestSet seen;
  for (const auto& request : file.reading.requests) {
    if (is_provider_host(request, provider)) continue;
    if (seen.insert(key_of(request)).second) requests.push_back(request);
  }
  return requests;
}

Requests untrusted(const LoopFile& file, Requests requests) {
  if (requests.empty() || !exists(consent_path(file))) return requests;
  const base::Json consent = load_json(consent_path(file));
  RequestSet granted;
  std::optional<double> granted_usd;
  for (const base::Json& one : consent.at("requests")) {
    const auto& [kind, value] =
        *granted.emplace(one.at("kind").get<std::string>(), one.at("value").get<std::string>()).first;
    if (kind == name(Request::Kind::budget_usd))
      granted_usd = std::max(granted_usd, base::parse_number<double>(value));
  }
  std::erase_if(requests, [&](const Request& request) {
    return granted.contains(key_of(request)) || (granted_usd && within_budget(request, *granted_usd));
  });
  return requests;
}

void record_consent(const LoopFile& file, const Requests& requests) {
  const base::Path path = consent_path(file);
  base::make_private_dirs(path.parent_path());
  store_json(path, {{"file", file.path.string()}, {"requests", to_json(requests)}});
}

std::string describe(const Requests& requests) {
  std::string text;
  for (const auto& request : requests) text += "  " + base::printable(describe(request)) + "\n";
  return text;
}

base::Json to_json(const Requests& requests) {
  base::Json list = base::Json::array();
  for (const auto& request : requests)
    list.push_back({{"kind", name(request.kind)}, {"value", request.value}});
  return list;
}

}  // namespace bulkhead::runner
