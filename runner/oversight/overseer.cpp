#include "runner/oversight/overseer.h"

#include <fcntl.h>

#include <map>

#include <fmt/format.h>

#include "runner/oversight/costs.h"
#include "runner/oversight/judge.h"

namespace bulkhead::runner {
namespace {

std::string program_hash(const std::string& harness) {
  const auto program = base::find_program(harness_program(harness));
  if (!program) return "";
  const base::Fd file = base::open_file(*program, O_RDONLY);
  base::Hasher hasher;
  std::string buffer(1 << 20, '\0');
  while (const auto count = base::checked("read the agent",
                                          [&] { return ::read(file.get(), buffer.data(), buffer.size()); })) {
    hasher.update(std::string_view(buffer).substr(0, count));
  }
  return hasher.hex();
}

class Overseer final : public Engine::Watcher {
 public:
  explicit Overseer(Engine& engine)
      : engine_(engine), settings_(engine.settings().oversight), costs_(settings_.cost) {
    engine_.watch(this);
  }
  Overseer(const Overseer&) = delete;
  Overseer& operator=(const Overseer&) = delete;
  ~Overseer() override { engine_.watch(nullptr); }

  void pin_program() {
    const std::string& harness = engine_.settings().loop.agent;
    if (!settings_.pin.program || harness.empty()) return;
    const std::string now = program_hash(harness);
    if (engine_.effect([&] { return records::AgentProgram{harness, now}; }).sha256 != now) {
      throw policy::Halt(policy::HaltReason::model_drift_detected,
                         "the program of " + harness + " has changed since the run began; start a new run");
    }
  }

  void after_effect(const Event& event) override {
    costs_.take(event);
    if (settings_.judge.enabled) evidence_.take(event);
    const auto* step = event.as<records::Step>();
    if (step == nullptr || step->zone != policy::Zone::agent || step->role == kJudgeRole) return;
    if (step->files_changed > 0U) ++unread_;
    check_pin(step->model_id, step->models);
  }

  void before_iteration() override {
    if (const auto halt = costs_.objection(engine_.settings().budget.usd)) engine_.pause(*halt);
    if (settings_.comprehension_every == 0 || unread_ < settings_.comprehension_every) return;
    const GateAnswer answer =
        engine_.gate({fmt::format("unread changes: {}; read them with `diff`, then `ack`", unread_),
                      policy::HaltReason::comprehension_debt_exceeded});
    if (!answer.approved) {
      throw policy::Halt(policy::HaltReason::reviewer_rejected,
                         answer.reviewer + " rejected the work so far");
    }
    unread_ = 0;
  }

  void review() {
    if (settings_.judge.enabled) ask_judge(engine_, evidence_);
  }

 private:
  void check_pin(const std::string& pinned, const base::Strings& served) {
    if (served.empty() && settings_.pin.must_resolve) {
      throw policy::Halt(
          policy::HaltReason::workspace_invalid,
          "no reply of the agent's turn named its model, so the receipt could not pin it; use an "
          "agent that calls the model through the proxy, or set fail_closed_if_unresolvable to false");
    }
    for (const std::string& model : served) {
      if (!pinned.empty() && !policy::same_model(pinned, model)) drifted(pinned, model);
      if (!settings_.pin.version) continue;
      // With no id to go by, or one that stands for two models, a version is known by the name before its
      // date.
      const bool by_name = pinned.empty() || pinned.starts_with("opusplan");
      const std::string family = by_name ? model.substr(0, model.find("-20")) : pinned;
      if (const auto& first = versions_.try_emplace(family, model).first->second; first != model)
        drifted(first, model);
    }
  }

  [[noreturn]] static void drifted(const std::string& pinned, const std::string& served) {
    throw policy::Halt(policy::HaltReason::model_drift_detected,
                       fmt::format("the run is pinned to {}, but the provider served {}", pinned, served));
  }

  Engine& engine_;
  const policy::OversightSettings& settings_;
  IterationCosts costs_;
  Evidence evidence_;
  std::map<std::string, std::string> versions_;
  int unread_ = 0;
};

}  // namespace

Conclusion oversee(Engine& engine, const Driver& driver) {
  Overseer overseer(engine);
  overseer.pin_program();
  Conclusion end = driver(engine);
  if (end.reason == policy::HaltReason::success_condition_met) overseer.review();
  return end;
}

}  // namespace bulkhead::runner
