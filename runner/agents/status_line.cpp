#include "runner/agents/status_line.h"

#include <string>

#include "base/text.h"
#include "runner/record/outputs.h"

namespace bulkhead::runner {

AgentStatus status_in(std::string_view reply) {
  reply = base::trim(reply);
  if (reply.ends_with("\n```")) reply = base::trim(reply.substr(0, reply.size() - 3));
  std::string line = base::to_lower(reply.substr(reply.rfind('\n') + 1, 200));
  // Models like to set it in bold, or as code.
  std::erase_if(
      line, [](char letter) { return std::string_view("*`_# \t").find(letter) != std::string_view::npos; });
  if (line.starts_with("status:continue")) return AgentStatus::more_to_do;
  return line.starts_with("status:blocked") ? AgentStatus::blocked : AgentStatus::done;
}

policy::Halt agent_blocked(std::string_view reply) {
  return {policy::HaltReason::human_required,
          "the agent says that it is blocked; answer it with `resume --note TEXT`\n" +
              ends_of(base::trim(reply), 2000)};
}

}  // namespace bulkhead::runner
