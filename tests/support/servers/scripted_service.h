#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/servers/web_origin.h"

namespace bulkhead::test {

// A server on loopback that answers each POST as a function says, and remembers them. The function is called
// on several threads at once.
class ScriptedService {
 public:
  using Request = WebOrigin::Request;
  struct Reply {
    int status = 200;
    std::string body;
    std::string type = "application/json";
  };

  explicit ScriptedService(std::function<Reply(const Request&)> answer);
  ~ScriptedService();

  std::string url() const;
  std::vector<Request> seen() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bulkhead::test
