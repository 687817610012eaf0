#pragma once

#include <chrono>
#include <map>
#include <string>

#include "base/subprocess.h"

namespace bulkhead::runner {

struct ModelScript {
  std::string key;        // a request with any other is answered 401
  base::Strings replies;  // one for each call, in order; the last is repeated
  std::chrono::milliseconds delay{0};
  std::map<std::string, std::string> pages;  // answers to GET, by path
  base::Path request_log;                    // if set, gets a JSON line with each call's headers and body
};

// A stand-in for Anthropic's Messages API on loopback, which replays a script and does no thinking. It
// reports a token for every four bytes. It runs in a helper program, for as long as this object lives.
class ScriptedModel {
 public:
  explicit ScriptedModel(const ModelScript& script);

  int port() const { return port_; }
  // For --model-endpoint.
  std::string endpoint() const { return "http://127.0.0.1:" + std::to_string(port_); }

 private:
  base::Child server_;
  base::Fd lifeline_;  // the server ends when it closes, so also when this process is killed
  int port_ = 0;
};

}  // namespace bulkhead::runner
