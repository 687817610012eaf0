#include "runner/loops/loopflow/run.h"

#include <algorithm>

#include <fmt/format.h>

#include "policy/formats/loopflow/reader.h"
#include "policy/formats/loopflow/sources.h"

namespace bulkhead::runner::loopflow {

using policy::Halt;
using policy::HaltReason;
using policy::loopflow::joined_path;

Run::Run(Engine& engine, const Program& program) : engine_(engine), program_(program) {
  record() = {{"format", policy::loopflow::kFormat}, {"name", program.name()}};
  record().update(program.declared);
}

Place Run::place_of(const policy::loopflow::File& file, const Workspace& tree) const {
  const auto& folder = engine_.settings().file.folder;
  const std::string home = folder ? joined_path(*folder, file.folder) : engine_.subdir();
  Place place{.dir = joined_path(home, file.target), .frozen_dir = joined_path(file.folder, file.target)};
  if (place.dir.empty() || place.dir == engine_.subdir()) return place;

  const base::Strings files = engine_.repository().files(tree.commit());
  const auto is_folder = [&](const std::string& dir) {
    return dir.empty() ||
           std::ranges::any_of(files, [&](const auto& path) { return path.starts_with(dir + "/"); });
  };
  if (place.dir != home && !is_folder(place.dir)) {
    throw Halt(HaltReason::workspace_invalid,
               "the target " + policy::cite(file.target) + " is no folder of the repository; mend `target:`");
  }
  // A loop file need not be committed, and then its folder may be in no commit either.
  while (!is_folder(place.dir)) place.dir = base::Path(place.dir).parent_path();
  return place;
}

std::optional<std::string> Run::read(const Place& place, const std::string& name,
                                     const Workspace& tree) const {
  const std::string path = joined_path(place.dir, name);
  auto current = path.starts_with("../") || path.starts_with('/')
                     ? std::nullopt
                     : engine_.repository().read(tree.commit(), path, policy::kLoopFileLimit);
  // Within the repository only the clone is read, as an ignored file must not reach a prompt. Outside it, a
  // file beside the loop file wins until a step writes one of that name.
  const bool from_clone = engine_.settings().file.folder || (current && current != read_baseline(path));
  const auto frozen = program_.texts.find(joined_path(place.frozen_dir, name));
  if (!from_clone && frozen != program_.texts.end()) current = frozen->second;
  if (current) current = std::string(base::without_bom(*current));
  return current;
}

std::optional<std::string> Run::read_baseline(const std::string& path) const {
  clone::Repository& repository = engine_.repository();
  return repository.read(repository.base_commit(), path, policy::kLoopFileLimit);
}

bool Run::begin_attempt(int attempt) {
  if (const auto cap = engine_.iteration_cap("the goal is not met")) throw Halt(*cap);
  engine_.aside([&] {
    if (!share_ || engine_.iteration() < *share_) return;
    throw Halt(HaltReason::max_iterations_reached,
               fmt::format("the goal is not met at the run's limit of {} iterations",
                           engine_.settings().loop.max_iterations),
               policy::Limit::iterations);
  });
  if (attempt > policy::loopflow::kAttemptsPerLoop) {
    const auto share = engine_.choose<records::AttemptLimit>(
        [&] { return records::AttemptLimit{engine_.settings().loop.max_iterations / program_.loops}; });
    if (share && attempt > share->limit) return false;
  }
  engine_.begin_iteration();
  return true;
}

GateAnswer Run::ask(const Workspace& tree, const std::string& question) {
  return ask_about(std::string(tree.commit()), {.question = question});
}

GateAnswer Run::ask_about(const std::string& commit, const Gate& gate) {
  Workspace& result = engine_.work();
  const std::string kept = result.commit();
  result.move_to(commit);
  GateAnswer answer = engine_.gate(gate);
  result.move_to(kept);
  return answer;
}

std::optional<Ending> Run::pass_gate(const Workspace& tree, const std::string& question) {
  if (question.empty()) return std::nullopt;
  const GateAnswer answer = ask(tree, question);
  if (answer.approved) return std::nullopt;
  return Ending{HaltReason::reviewer_rejected, refusal_text(answer, policy::cite(question))};
}

void Run::commit(Branch& branch, const std::string& message) {
  clone::Repository& repository = engine_.repository();
  if (branch.tree.commit() == branch.committed) return;
  branch.committed =
      engine_
          .effect([&] {
            const std::string& work = branch.tree.commit();
            const bool unchanged = repository.tree_of(work) == repository.tree_of(branch.committed);
            return records::Squashed{
                work, unchanged ? branch.committed
                                : repository.squash(work, branch.committed, message, program_.runs_as)};
          })
          .commit;
  branch.tree.move_to(branch.committed);
  branch.tree.keep_commit();
}

void Run::tidy_history(Branch& branch) {
  const std::string work = branch.tree.commit();
  const auto tidied = engine_.choose<records::Squashed>([&]() -> std::optional<records::Squashed> {
    const std::string commit = engine_.repository().without_passing_files(work);
    return commit == work ? std::nullopt : std::optional(records::Squashed{work, commit});
  });
  if (tidied) branch.tree.move_to(branch.committed = tidied->commit);
}

void Run::announce(const std::string& label, const std::string& text) {
  engine_.record_effect(records::Milestone{engine_.iteration(), label, text});
}

std::string refusal_text(const GateAnswer& answer, const std::string& what) {
  return answer.reviewer + " rejected " + what + (answer.note.empty() ? "" : ": " + answer.note);
}

}  // namespace bulkhead::runner::loopflow
