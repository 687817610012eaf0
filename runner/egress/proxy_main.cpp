// bulkhead-proxy: the process that holds a run's keys and reads its zones' traffic. Gateway starts it.

#include <sys/resource.h>

#include <csignal>
#include <cstdio>

#include "base/json.h"
#include "base/system.h"
#include "proxy/control/messages.h"
#include "proxy/server/service.h"
#include "zones/confine.h"

namespace {

using namespace bulkhead;

// A connection takes two descriptors.
void raise_descriptor_limit() {
  rlimit limit{};
  base::checked("getrlimit", [&] { return ::getrlimit(RLIMIT_NOFILE, &limit); });
  limit.rlim_cur = limit.rlim_max;
  base::checked("setrlimit", [&] { return ::setrlimit(RLIMIT_NOFILE, &limit); });
}

std::string confine() {
  // All that it still opens is what the system's resolver reads and loads. These are whole folders, since
  // a change of network replaces resolv.conf with a new file.
  std::vector<base::Path> resolver{"/etc", "/lib", "/lib64", "/usr/lib", "/usr/lib64"};
  std::error_code missing;
  const base::Path settings = std::filesystem::canonical("/etc/resolv.conf", missing);
  if (!missing) resolver.push_back(settings.parent_path());
  base::Json layers = base::Json::array();
  for (const zones::Layer& layer : zones::confine_service(resolver)) {
    layers.push_back({{"name", layer.name}, {"enforced", layer.enforced}, {"detail", layer.detail}});
  }
  return base::to_text(layers);
}

}  // namespace

int main() {
  try {
    base::make_undumpable();
    raise_descriptor_limit();
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    proxy::serve(base::Fd(proxy::kControlFd), confine);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    ::_exit(1);
  }
  // A thread may still be resolving a name.
  ::_exit(0);
}
