#include "tests/support/servers/scripted_service.h"

#include <httplib.h>

#include <mutex>
#include <thread>

namespace bulkhead::test {

struct ScriptedService::State {
  httplib::Server server;
  int port = 0;
  std::thread listener;
  std::mutex mutex;
  std::vector<Request> seen;
};

ScriptedService::ScriptedService(std::function<Reply(const Request&)> answer)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  const httplib::Server::Handler serve = [&state, answer = std::move(answer)](const httplib::Request& request,
                                                                              httplib::Response& response) {
    Request kept{request.method, request.target, {}, request.body};
    for (const auto& [header, value] : request.headers) kept.headers[base::to_lower(header)] = value;
    {
      const std::scoped_lock lock(state.mutex);
      state.seen.push_back(kept);
    }
    const Reply reply = answer(kept);
    response.status = reply.status;
    response.set_content(reply.body, reply.type);
  };
  state.server.set_tcp_nodelay(true).set_keep_alive_max_count(1).Post(".*", serve);
  state.port = state.server.bind_to_any_port("127.0.0.1");
  if (state.port < 0) throw std::runtime_error("the service could not listen");
  state.listener = std::thread([&state] { state.server.listen_after_bind(); });
  // Until then, stop() would do nothing.
  while (!state.server.is_running()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

ScriptedService::~ScriptedService() {
  state_->server.stop();
  state_->listener.join();
}

std::string ScriptedService::url() const {
  return "http://127.0.0.1:" + std::to_string(state_->port);
}

std::vector<ScriptedService::Request> ScriptedService::seen() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->seen;
}

}  // namespace bulkhead::test
