#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runner/engine/engine.h"

namespace bulkhead::runner {

// A run whose zones are functions. The journal, the repository and the work trees are real.
class FakeRun : public testing::Test, private zones::Runtime {
 protected:
  // What a fake command is given.
  struct Call {
    const zones::Step& step;

    std::string read(const std::string& name) const;
    void write(const std::string& name, const std::string& text) const;
    void print(const std::string& text) const { step.output(zones::Stream::out, text); }
  };
  // Stands for the death of the controller: nothing more is recorded.
  struct Crash {};

  FakeRun() { start_afresh(); }

  // Forgets the run, but not its settings or commands.
  void start_afresh();
  // Takes the settings from a loop file's text.
  void use_loop_file(const std::string& name, const std::string& text);
  // Drives the run as a session does. `at_effect` is told how many effects have passed, replayed ones too.
  RunState session(const Driver& driver, const std::function<void(int)>& at_effect = {});
  void answer_gate(bool approved);
  std::string result_file(const RunState& state, const std::string& name) const;
  int times_run(const std::string& command) const { return std::ranges::count(ran, command); }

  policy::RunSettings settings{.loop = {.exec = "agent"}, .check = {.command = "check"}};
  // By their shell text. Each gives its exit status.
  std::map<std::string, std::function<int(const Call&)>> commands;
  base::Strings ran;
  RunDir folder;

 private:
  zones::StepResult run(const zones::Step& step) override;
  std::vector<zones::Layer> layers() const override { return {}; }
  std::optional<base::Owner> owner() const override { return std::nullopt; }

  base::TempDir temp_;
  int runs_ = 0;
  std::unique_ptr<clone::Repository> repository_;
};

}  // namespace bulkhead::runner
