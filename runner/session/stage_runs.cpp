#include "runner/session/stage_runs.h"

#include <algorithm>

#include "base/crypto.h"
#include "credentials/shared_spend.h"
#include "runner/session/crew.h"
#include "runner/session/halting.h"

namespace bulkhead::runner {
namespace {

using policy::HaltReason;

base::Json ending_of(const RunState& stage) {
  return stage.result.value("stage", base::Json());
}

bool waits_at_gate(const RunState& stage) {
  return stage.gate && stage.halt_reason == stage.gate->waiting;
}

bool lacks_iterations(const RunState& stage) {
  return stage.limit == policy::Limit::iterations && ending_of(stage).is_null();
}

class StageRuns {
 public:
  StageRuns(const EngineParts& parts, const std::vector<StageOrder>& orders,
            const StageAllowances& allowances)
      : parts_(parts), owner_(parts.journal.run()), orders_(orders), allowances_(allowances) {}

  HaltedStages run() {
    for (const StageOrder& order : orders_) prepare(order);
    allowance_ = allowances_();
    // Its own proxy is down, and may never have known that the budget is shared.
    const credentials::SharedSpend posted(owner_.spend_ledger(),
                                          credentials::Ledger(owner_.spend_ledger()).balance());
    drive([](const RunState& stage) {
      return stage.can_resume() && ending_of(stage).is_null() && !waits_at_gate(stage);
    });
    // What one stage did not need of its share goes to those that have used up theirs.
    for (int before = -1; !called_off_ && !signal_ && used() > before;) {
      allowance_ = allowances_();
      if (used() >= allowance_.iterations) break;
      before = used();
      drive(lacks_iterations);
    }
    records::StagesRan ran;
    for (const StageOrder& order : orders_) ran.stages.push_back(collect(order));
    return {ran, signal_};
  }

 private:
  // What concerns the whole run is left to that.
  policy::RunSettings settings_for(std::uint64_t milliseconds_used) const {
    policy::RunSettings settings = parts_.settings;
    settings.oversight.judge.enabled = false;
    settings.success_exit_code = 0;
    if (allowance_.time) settings.loop.max_duration = *allowance_.time + policy::Duration(milliseconds_used);
    return settings;
  }

  void record(const StageOrder& order) const {
    const RunState& whole = parts_.journal.state();
    NewRun plan{.id = order.run_id,
                .settings = settings_for(0),
                .origin = whole.url,
                .part = records::Part{owner_.id(), whole.part ? whole.part->attempt : 0, order.name},
                .copy_of = owner_};
    read_journal(owner_.journal(), [&](const Event& event) {
      const auto* started = event.as<records::RunStarted>();
      if (started != nullptr && !whole.source.empty())
        plan.source = clone::Source{whole.source, whole.subdir, started->source.commit.value_or("")};
    });
    record_run(plan);
  }

  void prepare(const StageOrder& order) const {
    const RunDir run = run_dir_for(order.run_id);
    if (!run.recorded()) record(order);
    await_leftover(run);
    share_budget(owner_, run);
    Console(owner_).begin("stage " + order.name + ": `bulkhead logs " + order.run_id + "` has its output");
    const RunStatus stage = status_of(run);
    if (order.answer && waits_at_gate(stage) && stage.gate->gate == order.answer->gate)
      amend_halted_run(run, [&](Journal& journal) { journal.log(*order.answer); });
  }

  int used() const {
    int iterations = 0;
    for (const StageOrder& order : orders_) iterations += status_of(run_dir_for(order.run_id)).iteration;
    return iterations;
  }

  // What is left of the run's iterations is dealt out evenly, so that together they can't pass its cap.
  void drive(bool (*wanted)(const RunState&)) {
    std::vector<CrewMember> members;
    for (const StageOrder& order : orders_) {
      const RunStatus stage = status_of(run_dir_for(order.run_id));
      if (!wanted(stage)) continue;
      members.push_back({stage.run, settings_for(stage.duration_ms), allowance_.note, order.brief});
      members.back().brief["iterations"] = stage.iteration;
    }
    int left = std::max(allowance_.iterations - used(), 0);
    auto takers = static_cast<int>(members.size());
    for (CrewMember& member : members) {
      const int share = (left + takers - 1) / takers;
      member.brief["iterations"] = member.brief["iterations"].get<int>() + share;
      left -= share;
      --takers;
    }
    const auto ends_the_run = [this](const RunStatus& stage) {
      called_off_ = called_off_ || (!stage.can_resume() && ending_of(stage).is_null());
      return called_off_;
    };
    // Each stage has a watchdog of its own. This is for the run's.
    const auto show_life = [this] {
      last_write_time(owner_.journal(), std::filesystem::file_time_type::clock::now());
    };
    signal_ = drive_crew(members, {ends_the_run, show_life});
  }

  void take_commits(const RunStatus& stage) const {
    if (parts_.repository.holds(stage.commit, stage.base_commit)) return;
    const base::TempDir scratch(stage.run.path);
    clone::Repository::open(stage.run.repository())->export_bundle(stage.commit, scratch.path() / "bundle");
    parts_.repository.import_bundle(scratch.path() / "bundle");
  }

  records::Stage collect(const StageOrder& order) const {
    const RunStatus stage = status_of(run_dir_for(order.run_id));
    take_commits(stage);
    return {.name = order.name,
            .run_id = order.run_id,
            .halt_reason = stage.halt_reason.value_or(HaltReason::interrupted),
            .message = stage.message,
            .commit = stage.commit,
            .iterations = stage.iteration,
            .cost = stage.cost,
            .receipt_sha256 = base::sha256_hex(base::read_file(stage.run.receipt())),
            .limit = stage.limit,
            .gate = waits_at_gate(stage) ? stage.gate->gate : 0,
            .ending = ending_of(stage)};
  }

  const EngineParts& parts_;
  const RunDir& owner_;
  const std::vector<StageOrder>& orders_;
  const StageAllowances& allowances_;
  StageAllowance allowance_;
  bool called_off_ = false;
  std::optional<base::Interrupted> signal_;
};

}  // namespace

HaltedStages run_stages_of(const EngineParts& parts, const std::vector<StageOrder>& orders,
                           const StageAllowances& allowances) {
  return StageRuns(parts, orders, allowances).run();
}

void add_refusals_of_stages(const RunState& run, records::Halted& halted) {
  for (const records::Stage& stage : run.stages) {
    const RunDir folder = run_dir_for(stage.run_id);
    if (!folder.recorded()) continue;
    auto& all = halted.refused ? *halted.refused : halted.refused.emplace();
    for (const records::Refusal& refusal : status_of(folder).refused) {
      const auto known = std::ranges::find_if(all, [&](const records::Refusal& other) {
        return other.host == refusal.host && other.port == refusal.port;
      });
      if (known == all.end()) {
        all.push_back(refusal);
      } else {
        known->count += refusal.count;
      }
    }
  }
}

}  // namespace bulkhead::runner
