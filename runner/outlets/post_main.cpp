// bulkhead-post: one POST, ordered as JSON on standard input. It is a program of its own so that the
// process which holds the signing key parses no server's reply. It prints the reply's "html_url", if any.

#include <algorithm>
#include <cstdio>

#include "base/fd.h"
#include "base/json.h"
#include "base/system.h"
#include "credentials/services/client.h"

namespace bulkhead {
namespace {

// What a forge says is wrong, such as a base branch that it lacks.
std::string complaints_in(const base::Json& reply) {
  constexpr std::size_t kLongest = 300;
  std::string text;
  const auto add = [&](const base::Json& error) {
    for (const char* name : {"message", "field", "code"}) {
      if (error.contains(name) && error[name].is_string())
        text += (text.empty() ? ": " : ", ") + error.value(name, "");
    }
  };
  add(reply);
  if (reply.contains("errors")) std::ranges::for_each(reply["errors"], add);
  return text.substr(0, kLongest);
}

std::string post(const base::Json& order) {
  const auto reply = credentials::call_service({.url = order.at("url"),
                                                .headers = order.at("headers"),
                                                .json_body = order.at("body"),
                                                .egress_proxy = order.at("egress_proxy")});
  const auto made = base::parse_json(reply.body);
  if (!reply.succeeded()) {
    // A webhook's complaint could quote its URL, which is a secret.
    const bool is_forge = made && order.at("headers").contains("X-GitHub-Api-Version");
    throw std::runtime_error(reply.origin + " answered " + std::to_string(reply.status) +
                             (is_forge ? complaints_in(*made) : ""));
  }
  return made && made->contains("html_url") && (*made)["html_url"].is_string() ? made->value("html_url", "")
                                                                               : "";
}

}  // namespace
}  // namespace bulkhead

int main() {
  using namespace bulkhead;
  try {
    base::make_undumpable();
    base::write_all(STDOUT_FILENO,
                    post(base::Json::parse(base::read_all(STDIN_FILENO, base::kFileLimit, "the order"))));
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
