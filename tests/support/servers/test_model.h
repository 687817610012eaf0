#pragma once

#include <string>

#include "base/system.h"
#include "runner/demo/scripted_model.h"

namespace bulkhead::test {

inline const std::string kRealKey = "made-up-provider-key-5c1e0b";

// From the agent zone: calls the model with the run's token, keeps the reply in $HOME/reply.json and prints
// the HTTP status.
inline const std::string kAskModel =
    R"(curl -s -m 20 -o "$HOME/reply.json" -w '%{http_code}\n' -H "x-api-key: $ANTHROPIC_API_KEY" )"
    R"(-H 'content-type: application/json' https://api.anthropic.com/v1/messages )"
    R"(-d '{"model":"test-model","max_tokens":20,"messages":[{"role":"user","content":"hi"}]}')";

// The demo's scripted model as a test's provider. The test program must link `runner`.
class TestModel {
 public:
  // Puts kRealKey in `env`.
  explicit TestModel(base::Environment& env, const base::Strings& replies = {"done"})
      : model_({.key = kRealKey, .replies = replies, .request_log = request_log()}) {
    env["ANTHROPIC_API_KEY"] = kRealKey;
  }

  base::Strings flags() const {
    return {"--model-provider", "anthropic", "--model-endpoint", model_.endpoint()};
  }
  // A JSON line for each call, with its `headers` and `body`.
  base::Path request_log() const { return temp_.path() / "requests.jsonl"; }

 private:
  base::TempDir temp_;
  runner::ScriptedModel model_;
};

}  // namespace bulkhead::test
