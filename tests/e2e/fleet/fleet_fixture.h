#pragma once

#include "tests/support/end_to_end.h"

namespace bulkhead::test {

// Renders fleets, and stands in for a kubelet: the pod's command runs on folders made from the manifests.
class Fleet : public EndToEnd {
 protected:
  Fleet() {
    cwd = temp.path();
    secret["signing-key.pem"] = new_signing_key();
    create_directories(root / "volume");
    base::write_file(cwd / "repos.txt", url + "\n");
  }

  std::string new_signing_key() const {
    base::write_file(public_key, bulkhead({"key"}).out);
    return base::read_file(state / "signing-key.pem");
  }

  Outcome fleet(const base::Strings& flags) const {
    return bulkhead(joined(
        {"fleet", "--json", "repos.txt", "--name", "mend", "--image", "localhost/fleet", "--claim", "runs"},
        flags));
  }

  // Keeps the --json object for the pods that follow.
  void render(const base::Strings& flags) {
    const Outcome outcome = fleet(flags);
    if (outcome.status != 0) throw std::runtime_error(testing::PrintToString(outcome));
    rendered = outcome.json();
  }
  void render_loop(const std::string& agent, const base::Strings& flags = {}) {
    render(joined({"--exec", agent, "--check", kCheck, "--cpus", "1"}, flags));
  }

  const base::Json& config_map() const { return rendered.at("manifests").at("items").at(0); }
  const base::Json& job() const { return rendered.at("manifests").at("items").at(1).at("spec"); }
  const base::Json& pod_spec() const { return job().at("template").at("spec"); }
  const base::Json& container() const { return pod_spec().at("containers").at(0); }

  // Nothing but the volume is left of earlier pods.
  Started start_pod(int index = 0, int failures = 0) const {
    for (const char* folder : {"plan", "secret", "scratch", "memory"}) {
      base::remove_tree(root / folder);
      create_directory(root / folder);
    }
    for (const auto& [name, text] : config_map().at("data").items())
      base::write_file(root / "plan" / name, text.get<std::string>());
    for (const auto& [name, text] : secret) base::write_file(root / "secret" / name, text, 0440);
    base::Strings argv = container().at("command");
    argv.front() = bulkhead_program();
    return Started({.argv = joined(runtime, joined(argv, {"--json", "--root", root})),
                    .env = {{"PATH", env.at("PATH")},
                            {"JOB_COMPLETION_INDEX", std::to_string(index)},
                            {container().at("env").at(0).at("name"), std::to_string(failures)}},
                    .cwd = "/"});
  }
  Outcome pod(int index = 0, int failures = 0) const { return start_pod(index, failures).wait(); }

  // What the Job does about a pod that exits so.
  std::string action(int status) const {
    for (const auto& rule : job().at("podFailurePolicy").at("rules")) {
      if (!rule.contains("onExitCodes")) continue;
      for (const auto& value : rule["onExitCodes"]["values"]) {
        if (value == status) return rule["action"];
      }
    }
    return "Count";
  }

  std::string run_id(int index = 0) const { return rendered.at("runs").at(index).at("run_id"); }
  base::Path results() const { return root / "volume/results/mend"; }
  Outcome audit() const { return bulkhead({"audit", "--json", results(), "--key", public_key}); }

  std::string url = "file://" + repo.string();
  base::Path root = temp.path() / "pod";
  base::Path public_key = temp.path() / "fleet.pem";
  Files secret;
  base::Strings runtime;  // what starts the pod's command
  base::Json rendered;
};

}  // namespace bulkhead::test
