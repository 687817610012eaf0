// What isolation adds to a command, a step and an iteration.

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <fmt/format.h>

#include "tests/bench/bench.h"
#include "tests/bench/rivals.h"
#include "tests/support/container_engine.h"

namespace bulkhead::test {
namespace {

class Zones : public Bench {
 protected:
  // What one more step costs: the difference between a long LoopSpec loop and a short one.
  double one_more_step(int few, int many, const base::Strings& flags = {}) const {
    const auto run_steps = [&](int count) {
      std::string spec =
          "loopspec: '0.1'\nid: bench\npattern: react\ncaps: {max_iterations: 2}\n"
          "terminate: {signal: state-predicate, until: '${iteration > 0}'}\nbody:\n";
      for (int step = 0; step < count; ++step)
        spec += fmt::format("- {{id: n{}, kind: shell, cmd: 'true'}}\n", step);
      const base::Path file = temp.path() / "bench.loopspec.yaml";
      base::write_file(file, spec);
      return seconds([&] { succeeded(bulkhead(joined({"run", "--json", file}, flags))); });
    };
    return (run_steps(many) - run_steps(few)) / (many - few);
  }

  double whole_exec(int times, const base::Strings& flags = {}) const {
    return each(base::shell_command(joined({bulkhead_program(), "exec"}, flags)) + " -- sh -c true", times);
  }
};

TEST_F(Zones, OneMoreStep) {
  compare("one more step", 5,
          {{"bulkhead", [&] { return one_more_step(10, 510); }},
           {"bubblewrap", [&] { return each(kBubblewrap + "sh -c true", 200); }}});
}

TEST_F(Zones, TheWholeOfExec) {
  const sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  write({{"allow.bpf", {reinterpret_cast<const char*>(&allow), sizeof allow}}});
  std::vector<Contender> contenders{
      {"bulkhead", [&] { return whole_exec(100); }},
      {"bubblewrap", [&] { return each(kBubblewrap + "--seccomp 3 sh -c true 3<allow.bpf", 100); }}};
  if (const auto srt = sandbox_runtime(temp.path())) {
    contenders.push_back({"srt", [this, srt] { return each(*srt + "-c true", 3); }});
  }
  compare("a command, from start to exit", 7, contenders);
}

// The agent is a script in Claude Code's place, which answers with its commands' median time.
TEST_F(Zones, OneMoreCommandOfAnAgent) {
  const base::Path programs = temp.path() / "programs";
  create_directory(programs);
  base::write_file(programs / "claude", R"(#!/bin/bash
for _ in {1..501}; do
  start=$EPOCHREALTIME
  sh -c true || exit
  took+=($((${EPOCHREALTIME/./} - ${start/./})))
done
echo "{\"type\": \"result\", \"result\": \"$(printf '%s\n' "${took[@]}" | sort -n | sed -n 251p)\"}"
)",
                   0755);
  env["PATH"] = programs.string() + ":" + env["PATH"];
  env["ANTHROPIC_API_KEY"] = "made-up-key";
  const auto one_command = [&](const base::Strings& flags) {
    const Outcome run = bulkhead(joined({"run", "--json", "--agent", "claude-code", "--prompt", "Work.",
                                         "--check", "false", "--max-iterations", "1"},
                                        flags));
    return std::stod(base::Json::parse(run.out).at("agent_message").get<std::string>()) / 1e6;
  };
  compare("one more command of an agent", 5,
          {{"beside the agent", [&] { return one_command({"--commands-beside-agent"}); }},
           {"apart", [&] { return one_command({}); }}});
}

TEST_F(Zones, OneMoreIteration) {
  generate_repository(5000);
  const std::string edit = "date +%N >>edited";
  const std::string script = fmt::format(
      "{0}sh -c '{1}'; git add --all; git -c user.name=Test -c user.email=test@example.test -c gc.auto=0 "
      "commit --quiet --message=Edit; {0}sh -c false || true",
      kBubblewrap, edit);
  iterate(edit, 1);
  compare("one more iteration on 5,000 files", 5,
          {{"bulkhead", [&] { return (iterate(edit, 120) - iterate(edit, 20)) / 100; }},
           {"bubblewrap and git", [&] { return each(script, 40); }}});
}

using Podman = Zones;

TEST_F(Podman, AStepAndTheWholeOfExec) {
  const auto engine = ContainerEngine::find();
  if (!engine) GTEST_SKIP() << "tests/bench/run gives this a container engine, when root starts it";
  for (const auto& [name, value] : engine->variables) env[name] = value;
  env["TMPDIR"] = temp.path();
  const base::Strings flags{"--runtime", engine->name,    "--exec-image",
                            kGlibcImage, "--agent-image", kGlibcImage};
  const std::string bare = engine->name + " run --rm --network none " + kGlibcImage + " sh -c true";
  whole_exec(1, flags);
  compare("in a container", 5,
          {{"bare run", [&] { return each(bare, 6); }},
           {"one more step", [&] { return one_more_step(2, 14, flags); }},
           {"the whole of exec", [&] { return whole_exec(6, flags); }}});
}

}  // namespace
}  // namespace bulkhead::test
