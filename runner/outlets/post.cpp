#include "runner/outlets/post.h"

#include "base/helper_program.h"
#include "base/json.h"
#include "base/subprocess.h"
#include "policy/halt.h"
#include "runner/host/admission.h"

namespace bulkhead::runner {

WebPost github_post(const std::string& repository, const std::string& collection) {
  const auto token = base::env("GITHUB_TOKEN");
  if (!token)
    throw policy::UsageError("set GITHUB_TOKEN to a token that may add to the " + collection + " of " +
                             repository);
  const std::string url = base::env("GITHUB_API_URL").value_or("https://api.github.com") + "/repos/" +
                          repository + "/" + collection;
  host::check_notification(url);
  return {.url = url,
          .headers = {{"Authorization", "Bearer " + *token},
                      {"Accept", "application/vnd.github+json"},
                      {"X-GitHub-Api-Version", "2022-11-28"}}};
}

std::string post_json(const WebPost& request, const base::Json& body, const policy::EgressSettings& egress) {
  host::check_notification(request.url);
  host::check_egress({.upstream_proxy = egress.upstream_proxy}, {});
  base::Command command{.argv = {base::helper_program("bulkhead-post")}};
  for (const char* name : {"SSL_CERT_FILE", "SSL_CERT_DIR"}) {
    if (auto value = base::env(name)) command.env[name] = std::move(*value);
  }
  const std::string order = base::to_text({{"url", request.url},
                                           {"headers", request.headers},
                                           {"body", base::to_text(body)},
                                           {"egress_proxy", egress.upstream_proxy}});
  base::Completed done =
      base::run(command, {.input = order, .timeout = std::chrono::minutes(1), .output_limit = 4 << 20});
  if (done.status == 0) return std::move(done.out);
  throw policy::Halt(policy::HaltReason::execution_failure,
                     "the message was not delivered: " +
                         (done.timed_out ? "no answer in a minute" : std::string(base::trim(done.err))));
}

}  // namespace bulkhead::runner
