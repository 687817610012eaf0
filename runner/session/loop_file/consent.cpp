#include "runner/session/loop_file/consent.h"

#include <algorithm>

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

bool consent_covers(const base::Json& granted, const Request& request) {
  if (granted["kind"] != name(request.kind)) return false;
  const auto& value = granted["value"].get_ref<const std::string&>();
  return value == request.value || within_budget(request, base::parse_number<double>(value).value_or(0));
}

}  // namespace

Requests requests_of(const LoopFile& file, const std::string& provider) {
  Requests requests;
  for (const auto& request : file.reading.requests) {
    if (is_provider_host(request, provider)) continue;
    if (std::ranges::find(requests, request) == requests.end()) requests.push_back(request);
  }
  return requests;
}

Requests untrusted(const LoopFile& file, Requests requests) {
  if (requests.empty() || !exists(consent_path(file))) return requests;
  const base::Json granted = load_json(consent_path(file))["requests"];
  std::erase_if(requests, [&](const Request& request) {
    return std::ranges::any_of(granted, [&](const base::Json& one) { return consent_covers(one, request); });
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
