// The server behind runner/demo/scripted_model.h. It reads its script as one line of JSON, prints its port,
// and ends when its input closes.

#include <fcntl.h>
#include <httplib.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <iostream>
#include <thread>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kBytesPerToken = 4;
constexpr std::size_t kRequestLimit = 8 << 20;

void send_json(httplib::Response& response, int status, const base::Json& body) {
  response.status = status;
  response.set_content(base::to_text(body), "application/json");
}

void send_error(httplib::Response& response, int status, const char* type, const char* message) {
  send_json(response, status, {{"type", "error"}, {"error", {{"type", type}, {"message", message}}}});
}

class Performance {
 public:
  explicit Performance(base::Json script) : script_(std::move(script)) {}

  void serve_page(const httplib::Request& request, httplib::Response& response) const {
    const base::Json& pages = script_.at("pages");
    if (!pages.contains(request.path)) return send_error(response, 404, "not_found_error", "no such page");
    response.set_content(pages.at(request.path).get<std::string>(), "text/plain");
  }

  void answer(const httplib::Request& request, httplib::Response& response) {
    log(request);
    if (request.get_header_value("x-api-key") != script_.at("key").get<std::string>()) {
      return send_error(response, 401, "authentication_error", "invalid x-api-key");
    }
    const base::Json body = base::parse_json(request.body).value_or(base::Json());
    if (!body.contains("model") || body.value("stream", false)) {
      return send_error(response, 400, "invalid_request_error", "name a model, and don't ask for a stream");
    }
    const base::Json& replies = script_.at("replies");
    const std::size_t call = calls_++;
    const std::string text = replies.at(std::min(call, replies.size() - 1));
    std::this_thread::sleep_for(std::chrono::milliseconds(script_.at("delay_ms").get<int>()));
    send_json(response, 200,
              {{"id", "msg_scripted_" + std::to_string(call + 1)},
               {"type", "message"},
               {"role", "assistant"},
               {"model", body.at("model")},
               {"content", base::Json::array({{{"type", "text"}, {"text", text}}})},
               {"stop_reason", "end_turn"},
               {"usage",
                {{"input_tokens", request.body.size() / kBytesPerToken + 1},
                 {"output_tokens", text.size() / kBytesPerToken + 1}}}});
  }

 private:
  void log(const httplib::Request& request) const {
    const std::string path = script_.at("request_log");
    if (path.empty()) return;
    base::Json headers = base::Json::object();
    for (const auto& [name, value] : request.headers) headers[base::to_lower(name)] = value;
    base::write_all(base::open_file(path, O_WRONLY | O_CREAT | O_APPEND).get(),
                    base::to_text({{"headers", headers}, {"body", request.body}}) + "\n");
  }

  const base::Json script_;
  std::atomic<std::size_t> calls_ = 0;
};

int perform() {
  std::string line;
  std::getline(std::cin, line);
  Performance performance(base::parse_json(line).value());

  httplib::Server server;
  server.set_tcp_nodelay(true).set_payload_max_length(kRequestLimit);
  server.Get("/.*", [&](const auto& request, auto& response) { performance.serve_page(request, response); });
  server.Post("/v1/messages",
              [&](const auto& request, auto& response) { performance.answer(request, response); });
  const int port = server.bind_to_any_port("127.0.0.1");
  if (port < 0) return 1;
  base::write_all(STDOUT_FILENO, std::to_string(port));
  ::close(STDOUT_FILENO);

  std::thread([] {
    std::cin.get();
    ::_exit(0);
  }).detach();
  return server.listen_after_bind() ? 0 : 1;
}

}  // namespace
}  // namespace bulkhead::runner

int main() {
  try {
    return bulkhead::runner::perform();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bulkhead-scripted-model: %s\n", error.what());
    return 1;
  }
}
