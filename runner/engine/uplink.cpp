#include "runner/engine/uplink.h"

#include "credentials/credential.h"
#include "runner/host/admission.h"

namespace bulkhead::runner {
namespace {

base::Strings unlogged_values(const policy::RunSettings& settings) {
  constexpr std::size_t kShortestSecretPath = 16;
  base::Strings values;
  for (const Mask::Value& value : passed_variables(settings.zones.env)) {
    values.push_back(value.text);
    // A webhook's secret is the path of its URL.
    const std::size_t host = value.text.find("://");
    const std::size_t path = host == std::string::npos ? host : value.text.find('/', host + 3);
    if (path != std::string::npos && value.text.size() - path >= kShortestSecretPath)
      values.push_back(value.text.substr(path + 1));
  }
  return values;
}

}  // namespace

GatewayOptions gateway_options(const policy::RunSettings& settings, const policy::ModelSettings& model,
                               const RunDir& run) {
  return {.egress = settings.egress,
          .model = model,
          .budget = settings.budget,
          .run_dir = run.path,
          .unlogged = unlogged_values(settings)};
}

records::Cost cost_of(const credentials::Spend& spend) {
  return {spend.usd, spend.input_tokens, spend.output_tokens};
}

Uplink::Uplink(policy::RunSettings settings, RunDir run, Watcher watcher, bool amendable)
    : settings_(std::move(settings)),
      run_(std::move(run)),
      watcher_(std::move(watcher)),
      amendable_(amendable) {}

Uplink::~Uplink() {
  if (watcher_) watcher_(nullptr);
}

Gateway& Uplink::gateway(const policy::ModelSettings* model) {
  const std::scoped_lock lock(mutex_);
  if (gateway_ && model == model_) return *gateway_;
  close_gateway();
  const policy::ModelSettings& chosen = model == nullptr ? settings_.model : *model;
  GatewayOptions options = gateway_options(settings_, chosen, run_);
  options.amendable = amendable_;
  gateway_.emplace(options, host::gateway_terms(chosen));
  model_ = model;
  stopped_.add(gateway_->stopped_fd());
  if (watcher_) watcher_(&*gateway_);
  return *gateway_;
}

base::Strings Uplink::amend(const policy::RunSettings& settings, const std::function<void()>& record) {
  const std::scoped_lock lock(mutex_);
  const auto commit = [&] {
    record();
    settings_.egress = settings.egress;
    settings_.budget = settings.budget;
  };
  if (gateway_) return gateway_->amend(settings.egress, settings.budget, commit);
  commit();
  return {};
}

records::Halted Uplink::close() {
  const std::scoped_lock lock(mutex_);
  close_gateway();
  return closed_;
}

void Uplink::close_gateway() {
  if (!gateway_) return;
  if (watcher_) watcher_(nullptr);
  base::Json proxy = gateway_->close();
  const Traffic traffic = gateway_->traffic();
  gateway_.reset();

  closed_.cost = cost_of(traffic.spend);
  closed_.refused.emplace();
  for (const auto& [host, port, count, remedy] : traffic.refused)
    closed_.refused->push_back({host, port, count, remedy});
  for (const auto& warning : credentials::key_warnings(proxy["credential"]))
    closed_.warnings.push_back(warning);
  if (proxy.contains("error")) closed_.warnings.push_back(proxy["error"]);
  closed_.proxies.push_back(std::move(proxy));
}

}  // namespace bulkhead::runner
