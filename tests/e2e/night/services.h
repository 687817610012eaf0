#pragma once

#include <httplib.h>

#include <functional>
#include <mutex>

#include "tests/support/end_to_end.h"
#include "tests/support/servers/listener.h"
#include "tests/support/servers/test_model.h"

namespace bulkhead::test {

// A provider and a registry whose every answer a test decides.
class Services {
 public:
  struct Answer {
    int status = 200;
    httplib::Headers headers;
    std::string text = "ok";  // the model's, with status 200
  };
  // Gets the number of earlier requests of its kind, and the request's body. One runs at a time.
  using Script = std::function<Answer(int, const std::string&)>;

  // What each answer with status 200 costs, at the price in `flags`.
  static constexpr double kUsdPerCall = 0.002;

  Services(base::Environment& env, Script model, Script registry = {})
      : model_(std::move(model)), registry_(std::move(registry)) {
    env["ANTHROPIC_API_KEY"] = kRealKey;
  }

  base::Strings flags() const {
    return {"--model-provider", "anthropic", "--model-endpoint",
            listener_.url(),    "--price",   "test-model=100,100"};
  }
  // Set-up asks the registry, and leaves deps.local.
  base::Strings setup_flags() const {
    const std::string host = "registry.test:" + std::to_string(listener_.port());
    return {"--setup",          "curl -sf -o deps.local http://" + host + "/package",
            "--setup-allow",    host,
            "--egress-resolve", "registry.test=127.0.0.1"};
  }

  // No script runs while this is held.
  std::unique_lock<std::mutex> pause() { return std::unique_lock(mutex_); }
  int model_calls() {
    const auto paused = pause();
    return model_calls_;
  }

 private:
  httplib::Server::Handler handler(const Script& script, int& count) {
    return [this, &script, &count](const httplib::Request& request, httplib::Response& response) {
      const auto paused = pause();
      const Answer answer = script(count++, request.body);
      response.status = answer.status;
      response.headers = answer.headers;
      const base::Json said{{"type", "message"},
                            {"model", "test-model"},
                            {"content", {{{"type", "text"}, {"text", answer.text}}}},
                            {"usage", {{"input_tokens", 10}, {"output_tokens", 10}}}};
      const base::Json error{{"type", "error"}, {"error", {{"message", "no"}}}};
      response.set_content((answer.status == 200 ? said : error).dump(), "application/json");
    };
  }

  Script model_;
  Script registry_;
  std::mutex mutex_;
  int model_calls_ = 0;
  int registry_calls_ = 0;
  httplib::Server server_;
  Listener listener_{server_.Post("/v1/messages", handler(model_, model_calls_))
                         .Get("/package", handler(registry_, registry_calls_))};
};

// The same job in each format: `agent` works until `check` passes.
enum class Format { flags, loopspec, loopflow };

inline base::Strings job_arguments(Format format, const base::Path& folder, const std::string& agent,
                                   const std::string& check) {
  base::Strings arguments{"run", "--json", "--exec", agent};
  if (format == Format::flags) return joined(arguments, {"--check", check});
  const base::Path file = folder / (format == Format::loopspec ? "job.yaml" : "job.loop");
  const std::string spec =
      "loopspec: '0.1'\nid: job\npattern: react\nstate: {vars: {code: {type: int, init: 1}}}\nbody:\n"
      "  - {id: work, kind: agent, harness: claude-code, prompt: Work.}\n"
      "  - {id: check, kind: shell, cmd: '" +
      check +
      "', save: {code: $.code}}\n"
      "terminate: {signal: oracle, until: '${state.code == 0}'}\ncaps: {max_iterations: 40}\n";
  const std::string flow =
      "loop \"job\":\n  goal: work\n  allow edits automatically\n  each cycle: act, then observe\n"
      "  done when \"" +
      check + "\" passes\n";
  base::write_file(file, format == Format::loopspec ? spec : flow);
  return joined(arguments, {file});
}

}  // namespace bulkhead::test
