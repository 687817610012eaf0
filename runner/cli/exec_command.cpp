#include <fmt/format.h>

#include "base/interrupts.h"
#include "base/json.h"
#include "policy/halt.h"
#include "runner/cli/attached.h"
#include "runner/cli/commands.h"
#include "runner/cli/exec_work.h"
#include "runner/cli/run_flags.h"
#include "runner/egress/gateway.h"
#include "runner/engine/uplink.h"
#include "runner/host/admission.h"
#include "runner/record/codec.h"
#include "runner/record/store.h"
#include "zones/runtime.h"

namespace bulkhead::runner {
namespace {

struct ExecRequest {
  policy::Zone zone = policy::Zone::exec;
  std::optional<std::string> work;
  bool copy = false;
  base::Strings argv;
  policy::ZonePolicy zones;
  GatewayOptions gateway;
};

policy::Zone zone_named(const std::string& text) {
  for (const auto zone : {policy::Zone::exec, policy::Zone::agent}) {
    if (text == policy::name(zone)) return zone;
  }
  throw policy::UsageError("the zones are `exec` and `agent`");
}

bool grants_network(const GatewayOptions& options) {
  const policy::EgressSettings& egress = options.egress;
  const policy::ModelSettings& model = options.model;
  return !egress.allow.empty() || !egress.tunnel.empty() || !egress.resolve.empty() ||
         !egress.secrets.empty() || !egress.upstream_cas.empty() || !egress.upstream_proxy.empty() ||
         !model.provider.empty() || !model.login.empty();
}

ExecRequest parse_exec(Invocation& call) {
  ExecRequest request;
  call.option(
      "--zone", "exec|agent", [&](const std::string& text) { request.zone = zone_named(text); },
      "exec has no network; agent has the proxy (exec)");
  call.option(
      "--work", "DIR", [&](const std::string& text) { request.work = text; },
      "Show this folder at its own path and at /work, writable but for its .git");
  call.flag("--copy", request.copy, "Show a copy of that folder instead, and discard it afterwards");
  call.positionals("CMD", request.argv, "The command and its arguments, after --");
  GivenSettings given;
  add_setting_flags(call, given, under({"Zones", "Egress", "Routes", "Model"}));
  call.examples(
      "  bulkhead exec --work . --copy -- npm test\n"
      "  bulkhead exec -- bash\n"
      "  bulkhead exec --zone agent --egress-allow example.com -- curl https://example.com");
  call.usual_flags({"--zone", "--work", "--copy", "--env", "--mount-ro", "--egress-allow", "--memory",
                    "--step-timeout", "--runtime"});
  call.parse();
  policy::RunSettings settings;
  host::lower_defaults(settings);
  given.apply(settings);
  request.zones = settings.zones;
  request.gateway = {.egress = settings.egress, .model = settings.model, .budget = settings.budget};
  if (request.argv.empty()) throw policy::UsageError("name a command: bulkhead exec [OPTIONS] -- CMD...");
  if (request.copy && !request.work)
    throw policy::UsageError("--copy needs the folder to copy: add `--work .`");
  if (request.zone == policy::Zone::exec && grants_network(request.gateway)) {
    throw policy::UsageError(
        "the exec zone has no network; add `--zone agent` to use the egress and model flags");
  }
  return request;
}

void report_traffic(Invocation& call, const Traffic& traffic) {
  call.result()["refused"] = base::Json::array();
  for (const auto& refused : traffic.refused) {
    const std::string port = refused.port == 0 ? "" : fmt::format(":{}", refused.port);
    tell(fmt::format("bulkhead: refused {}{}{}{}", refused.host, port,
                     refused.remedy.empty() ? "" : "; to allow it: ", refused.remedy));
    call.result()["refused"].push_back(refused.host + port);
  }
  call.result()["cost"] = codec::to_json(cost_of(traffic.spend));
  if (traffic.spend.usd > 0) tell("bulkhead: spent " + policy::format_usd(traffic.spend.usd));
}

// The proxy keeps its log in a temporary folder, which goes with it.
zones::StepResult run_behind_proxy(Invocation& call, zones::Runtime& runtime, zones::Step step,
                                   const ExecRequest& request) {
  const GatewayOptions& options = request.gateway;
  Gateway gateway(options, host::gateway_terms(options.model));
  base::AnyReadable cancel;
  cancel.add(base::interrupt_fd());
  cancel.add(gateway.stopped_fd());
  step.cancel_fd = cancel.get();
  gateway.connect(step, Grant::agent, 1);
  zones::StepResult result = run_attached(runtime, std::move(step), {call.json(), request.zones.env});
  gateway.disconnect();
  const base::Json closing = gateway.close();
  report_traffic(call, gateway.traffic());
  if (closing["credential"].contains("error")) {
    throw std::runtime_error("THE KEY MAY STILL BE LIVE: " +
                             closing["credential"]["error"].get<std::string>());
  }
  return result;
}

zones::StepResult exec_in_zone(Invocation& call, const ExecRequest& request) {
  zones::Step step{.zone = request.zone, .argv = request.argv, .cancel_fd = base::interrupt_fd()};
  zones::RuntimeOptions options{
      .policy = request.zones,
      .programs = {request.argv[0]},
      .secret_variables = secret_variables(request.gateway.egress, request.gateway.model),
      .one_step = true};
  // Without a home there may be no state folder, and `exec` needs none.
  if (base::env("HOME")) options.hidden.push_back(state_dir());
  std::optional<LentFolder> work;
  if (request.work) work.emplace(*request.work).place(options, step);
  check_gateway_options(request.gateway);
  const auto [slot, runtime] = host::admit_command(options, request.gateway, work ? work->path() : "");
  if (work && request.copy) work->lend_copy(step);
  if (work && !request.copy) work->lend(step);
  return request.zone == policy::Zone::agent
             ? run_behind_proxy(call, *runtime, std::move(step), request)
             : run_attached(*runtime, std::move(step), {call.json(), request.zones.env});
}

}  // namespace

int exec_command(Invocation& call) {
  const ExecRequest request = parse_exec(call);
  return exit_status_of_attached(call, [&] { return exec_in_zone(call, request); });
}

}  // namespace bulkhead::runner
