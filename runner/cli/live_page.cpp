#include "runner/cli/live_page.h"

#include <unistd.h>

#include <array>

#include "base/subprocess.h"
#include "runner/cli/invocation.h"

namespace bulkhead::runner {

// In a process of its own, since this one holds the keys and the page is made of what zones wrote.
void open_live_page(const RunDir& run) {
  constexpr int kPatienceMs = 20'000;
  base::Pipe address = base::make_pipe();
  base::Child server({.argv = {"/proc/self/exe", "report", "--serve", "--while-running", run.id()},
                      .env = {{"BULKHEAD_STATE_DIR", state_dir()}, {"PATH", base::env("PATH").value_or("")}},
                      .out = address.write.get()});
  address.write.reset();
  std::array<char, 256> url{};
  if (!base::readable(address.read.get(), kPatienceMs) ||
      ::read(address.read.get(), url.data(), url.size() - 1) <= 0) {
    tell("warning: the `live` page could not be served; `bulkhead report --serve " + run.id() + "` says why");
    return;
  }
  server.detach();
  tell("Run " + run.id() + " is live at " + std::string(base::trim(url.data())) +
       ", for anyone on this host who has that address");
}

}  // namespace bulkhead::runner
