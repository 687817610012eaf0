#include "tests/runner/fake_run.h"

#include "runner/session/halting.h"
#include "runner/session/loop_file/loop_file.h"

namespace bulkhead::runner {
namespace {

struct EffectCounter final : Engine::Watcher {
  void after_effect(const Event& /*event*/) override {
    if (told) told(++count);
  }
  void before_iteration() override {}

  std::function<void(int)> told;
  int count = 0;
};

}  // namespace

std::string FakeRun::Call::read(const std::string& name) const {
  return base::read_file_if_present(step.work / name).value_or("");
}

void FakeRun::Call::write(const std::string& name, const std::string& text) const {
  base::write_file(step.work / name, text);
}

void FakeRun::start_afresh() {
  folder = {temp_.path() / std::to_string(++runs_)};
  base::make_private_dirs(folder.path);
  repository_ = clone::Repository::create(folder.repository(), std::nullopt, temp_.path() / "cache");
  Journal(folder).log(records::RunStarted{.run_id = folder.id(), .base_commit = repository_->base_commit()});
  ran.clear();
}

void FakeRun::use_loop_file(const std::string& name, const std::string& text) {
  base::write_file(temp_.path() / name, text);
  const LoopFile file = open_loop_file(temp_.path() / name);
  file.require_runnable();
  file.lower(settings);
  settings.loop.exec = "agent";
}

RunState FakeRun::session(const Driver& driver, const std::function<void(int)>& at_effect) {
  Journal journal(folder);
  journal.log(records::SessionStarted());
  Engine engine({.settings = settings, .repository = *repository_, .journal = journal, .runtime = *this});
  EffectCounter counter;
  counter.told = at_effect;
  engine.watch(&counter);
  Conclusion end;
  try {
    end = driver(engine);
  } catch (const policy::Halt& halt) {
    end = Conclusion::of(halt);
  } catch (const Crash&) {
    return journal.state();
  }
  records::Halted halted = with_conclusion({.result = journal.state().result}, end);
  engine.conclude(halted);
  journal.log(halted);
  return journal.state();
}

void FakeRun::answer_gate(bool approved) {
  Journal journal(folder);
  journal.log(records::GateAnswered{.gate = journal.state().gate.value().gate, .approved = approved});
}

std::string FakeRun::result_file(const RunState& state, const std::string& name) const {
  return repository_->read(state.commit, name, base::kFileLimit).value_or("");
}

zones::StepResult FakeRun::run(const zones::Step& step) {
  // The engine and the formats put commands of their own before the one that they were given.
  const std::string script =
      std::string(base::trim(step.argv.back() + " " + (step.argv.size() < 3 ? step.input : "")));
  const auto named =
      std::ranges::find_if(commands, [&](const auto& command) { return script.ends_with(command.first); });
  if (named == commands.end())
    throw std::logic_error("there is no fake for " + base::shell_command(step.argv));
  ran.push_back(named->first);
  return {.status = named->second({step})};
}

}  // namespace bulkhead::runner
