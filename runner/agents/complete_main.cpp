// bulkhead-complete URL VARIABLE: the `llm` harness. It runs in the agent zone, posts its standard input to
// the model with the token in VARIABLE, and prints the reply's body.

#include <cstdlib>
#include <stdexcept>

#include "base/fd.h"
#include "base/proxy_client.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kCompletionLimit = 64 << 20;
constexpr unsigned kCompletionAttempts = 3;

int complete(const std::string& url, const std::string& token_variable) {
  const char* token = std::getenv(token_variable.c_str());
  if (token == nullptr) throw std::runtime_error(token_variable + " is not set: the run has no model");
  const std::string body = base::read_all(STDIN_FILENO, kCompletionLimit, "the prompt");
  base::HttpHeaders headers{{"authorization", std::string("Bearer ") + token}};
  if (url.ends_with("/messages")) headers["anthropic-version"] = "2023-06-01";
  const auto post = [&] { return base::ask_proxy("POST", url, headers, body, kCompletionLimit); };
  base::HttpReply reply = post();
  for (unsigned attempt = 1; attempt < kCompletionAttempts && (reply.status == 429 || reply.status >= 500);
       ++attempt) {
    ::sleep(attempt);
    reply = post();
  }
  base::write_all(STDOUT_FILENO, reply.body);
  return reply.status == 200 ? 0 : 1;
}

}  // namespace
}  // namespace bulkhead::runner

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::runtime_error("usage: bulkhead-complete URL VARIABLE");
    return bulkhead::runner::complete(argv[1], argv[2]);
  } catch (const std::exception& error) {
    bulkhead::base::write_all(STDERR_FILENO, std::string("bulkhead-complete: ") + error.what() + "\n");
    return 1;
  }
}
