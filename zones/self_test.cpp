#include "zones/self_test.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/held_folder.h"

namespace bulkhead::zones {
namespace {

// Small enough to be reached at once, and harmless on a host where they don't hold.
constexpr policy::Limits kProbeLimits{.memory_bytes = 32 << 20, .pids = 16, .disk_bytes = 1 << 20};

class Examination {
 public:
  explicit Examination(Runtime& runtime) : diagnosis{.layers = runtime.layers()} {}

  // Probes need nothing but `sh`, which is all that a zone is sure to have.
  static StepResult shell(Runtime& runtime, const std::string& script,
                          policy::Duration timeout = std::chrono::seconds(30)) {
    return runtime.run({.argv = {"sh", "-c", script}, .timeout = timeout, .services = false});
  }

  // `expectation` reads after "a zone should".
  void record(const std::string& name, bool held, const std::string& expectation) {
    auto layer = std::ranges::find(diagnosis.layers, name, &Layer::name);
    if (layer == diagnosis.layers.end())
      layer = diagnosis.layers.insert(layer, {name, true, "zones " + expectation});
    if (held || !layer->enforced) return;
    *layer = {name, false, "zones should " + expectation + ", and a test zone did not"};
    diagnosis.broken.push_back(name);
  }

  Diagnosis diagnosis;
};

// A script that succeeds if the zone's /proc/self/status has this field and value.
std::string status_is(std::string_view field, std::string_view value) {
  return fmt::format(
      "(while read -r name value; do [ \"$name $value\" = '{}: {}' ] && exit; done </proc/self/status; exit "
      "1)",
      field, value);
}

void examine_isolation(Examination& examination, Runtime& runtime) {
  const auto passes = [&](const std::string& script) {
    return Examination::shell(runtime, script).status == 0;
  };
  const base::HeldFolder host_folder;
  const std::string no_capabilities(16, '0');

  examination.record("namespaces", passes("set -- /proc/[0-9]*; [ $# = 2 ]"), "see only their own processes");
  examination.record("privileges",
                     passes(status_is("CapEff", no_capabilities) + " && " +
                            status_is("CapBnd", no_capabilities) + " && " + status_is("NoNewPrivs", "1")),
                     "have no capabilities and gain no privileges");
  examination.record("seccomp", passes(status_is("Seccomp", "2")), "run under a filter");
  examination.record("files",
                     passes("[ -w /work ] && [ -w /tmp ] && ! [ -w /usr ] && ! [ -w /etc ] && ! [ -e " +
                            base::shell_quote(host_folder.path().native()) + " ]"),
                     "write only their own folders, and see none of the host's private ones");
  examination.record("network", passes("{ read -r heading && ! read -r route; } </proc/net/route"),
                     "have no route to any network");
  examination.record(
      "time limit",
      Examination::shell(runtime, "while :; do :; done", std::chrono::milliseconds(100)).ending ==
          Ending::timed_out,
      "end when their time is up");
}

void examine_limits(Examination& examination, Runtime& runtime) {
  // Each is tried well inside its limit and well beyond it.
  const auto bounded = [&](std::string_view script, int within, int beyond) {
    const auto status = [&](int size) {
      return Examination::shell(runtime, fmt::format("n={}; {}", size, script)).status;
    };
    return status(within) == 0 && status(beyond) != 0;
  };
  const std::string grow = "x=x; while [ $((n -= 1)) -ge 0 ]; do x=$x$x; done";
  examination.record("memory limit", bounded(grow, 20, 27), "stop at their memory limit");
  examination.record("disk limit", bounded(grow + "; echo \"$x\" >file", 10, 21), "stop at their disk limit");
  examination.record(
      "process limit",
      bounded("while [ $((n -= 1)) -ge 0 ]; do (while :; do :; done) & kill -STOP $!; done", 2, 64),
      "stop at their process limit");
}

}  // namespace

Diagnosis diagnose(const RuntimeOptions& options) {
  const auto runtime = make_runtime(options);
  Examination examination(*runtime);
  examine_isolation(examination, *runtime);

  RuntimeOptions tight = options;
  tight.policy.limits = kProbeLimits;
  examine_limits(examination, *make_runtime(tight));
  return examination.diagnosis;
}

}  // namespace bulkhead::zones
