// The engine's HTTP request.

#include <algorithm>

#include "base/helper_program.h"
#include "base/proxy_client.h"
#include "runner/engine/engine.h"

namespace bulkhead::runner {
namespace {

// JSON can take six bytes for one of the helper's largest reply.
constexpr std::size_t kFetchOutputLimit = 100 << 20;
constexpr policy::Duration kFetchTimeout = std::chrono::minutes(5);

HttpOutcome read_fetched(const Outcome& outcome) {
  auto reply = outcome.succeeded() ? base::parse_json(outcome.out) : std::nullopt;
  if (!reply) {
    return {.error = outcome.role == "setup"       ? "set-up " + outcome.failure()
                     : outcome.explanation.empty() ? std::string(base::trim(outcome.err))
                                                   : "it " + outcome.explanation};
  }
  // A server that copies the proxy's words gains nothing but to be taken for a failure.
  constexpr std::string_view kProxysWords = "bulkhead: ";
  const auto& body = reply->at("body").get_ref<const std::string&>();
  const int status = reply->at("status");
  if (status < 400 || !body.starts_with(kProxysWords)) return {.reply = std::move(*reply)};
  std::string reason(base::trim(body.substr(kProxysWords.size(), 500)));
  if (status != 403) return {.error = std::move(reason)};
  return {.reply = std::move(*reply), .error = std::move(reason), .refused = true};
}

}  // namespace

HttpOutcome Engine::request(const std::string& role, const policy::HttpRequest& request) {
  const base::Path program = base::helper_program("bulkhead-fetch");
  const StepRequest fetch{.role = role,
                          .argv = {base::Path(base::kZoneHelperFolder) / program.filename()},
                          .input = base::to_text({{"method", request.method},
                                                  {"url", request.url},
                                                  {"headers", request.headers},
                                                  {"body", request.body}}),
                          .secret_input = true,
                          .network = Grant::hosts,
                          .cwd = "",
                          .mounts = {{program.parent_path(), base::kZoneHelperFolder}},
                          .timeout = std::min(kFetchTimeout, settings().zones.limits.step_timeout),
                          .output_limit = kFetchOutputLimit};
  if (request.method == "GET") return read_fetched(command(work(), fetch));
  return read_fetched(outward_command(work(), fetch, "the " + request.method + " of " + role));
}

}  // namespace bulkhead::runner
