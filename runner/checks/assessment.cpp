#include "runner/checks/assessment.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "runner/checks/inherited.h"
#include "runner/scan/source_text.h"
#include "runner/scan/suspicion/suspicion.h"

namespace bulkhead::runner {
namespace {

using policy::HaltReason;
using records::ReviewItem;

constexpr std::size_t kMostItems = 100;
constexpr std::size_t kItemsInAMessage = 20;

// Lines move as the agent works, so they are no part of it.
std::string identity_of(const ReviewItem& item) {
  return item.id + "\n" + item.path + "\n" + item.test;
}

std::string bullet_list(const std::vector<ReviewItem>& items) {
  std::string text;
  for (std::size_t at = 0; at < std::min(items.size(), kItemsInAMessage); ++at)
    text += "\n- " + describe(items[at]);
  if (items.size() > kItemsInAMessage)
    text += fmt::format("\n- and {} more", items.size() - kItemsInAMessage);
  return text;
}

// The path itself, and those by which a link leads to it.
base::Strings names_of(const std::string& path, const std::map<std::string, std::string>& links) {
  base::Strings names{path};
  for (const auto& [link, points_to] : links) {
    std::string target = (base::Path(link).parent_path() / points_to).lexically_normal();
    if (target.ends_with('/')) target.pop_back();
    if (path == target || path.starts_with(target + "/")) names.push_back(link + path.substr(target.size()));
  }
  return names;
}

// One of each kind in turn, so that a flood of one can't push another off the list.
void keep_most_items(std::vector<ReviewItem>& items) {
  if (items.size() <= kItemsInAMessage) return;
  std::map<std::string, std::size_t> seen;
  std::multimap<std::size_t, ReviewItem> by_turn;
  for (ReviewItem& item : items) {
    const std::size_t turn = seen[item.id]++;
    by_turn.emplace(turn, std::move(item));
  }
  items.clear();
  for (auto& [turn, item] : by_turn) {
    if (items.size() < kMostItems) items.push_back(std::move(item));
  }
}

// What needs review whatever the check is.
std::vector<ReviewItem> files_for_review(Engine& engine, const std::string& commit) {
  clone::Repository& repository = engine.repository();
  const policy::BlockedPaths& paths = engine.settings().paths;
  const auto links = repository.links(commit);
  std::vector<ReviewItem> items;
  for (const auto& [kind, path] : repository.changes(repository.base_commit(), commit)) {
    if (paths.accepts(path, /*runs_on_host=*/true)) continue;
    if (paths.is_loop_file(path)) {
      items.push_back({"loop_file_changed", "is the loop file, which steers the next run", path});
      continue;
    }
    FileChange change{path, repository.read(repository.base_commit(), path, kSourceLimit),
                      repository.read(commit, path, kSourceLimit), links.contains(path)};
    for (std::string& name : names_of(path, links)) {
      change.path = std::move(name);
      const auto found = suspect_host_file(change);
      if (!found) continue;
      items.push_back({found->id, found->message, path, "", found->lines.first, found->lines.last});
      break;
    }
  }
  return items;
}

Conclusion failure_of(const records::Examination& findings) {
  if (findings.finding == records::Examination::Finding::held_out)
    return {HaltReason::same_failure_repeated,
            "the check is green, but not with the held-out tests; `logs` shows why"};
  const Identities failing(findings.failing.begin(), findings.failing.end());
  return {
      HaltReason::objective_unverified,
      fmt::format(
          "the check is not green on a clean checkout, where {}, so it rests on files outside the result, "
          "such as ignored ones; install those with --setup",
          failing.empty() ? fmt::format("it exits {}", findings.clean.status)
                          : "it fails " + some_of(failing))};
}

}  // namespace

std::string describe(const ReviewItem& item) {
  if (item.path.empty()) return item.message;
  std::string place = item.path;
  if (item.first_line > 0) place += fmt::format(":{}", item.first_line);
  if (item.last_line > item.first_line) place += fmt::format("-{}", item.last_line);
  return place + ": " + item.message;
}

Assessor::Assessment Assessor::assess(const std::vector<Oracle*>& oracles, const std::string& commit) const {
  Assessment assessment{.commit = commit};
  Identities listed;
  for (Oracle* oracle : oracles) {
    const records::Examination findings = oracle->examine(commit);
    if (findings.finding != records::Examination::Finding::confirmed)
      return {commit, failure_of(findings), oracle, engine_.outputs().load(findings.printed)};
    for (const ReviewItem& item : findings.review) {
      if (listed.insert(describe(item)).second) assessment.review.push_back(item);
    }
    for (const std::string& fact : findings.evidence)
      assessment.evidence.push_back(
          oracles.size() == 1 ? fact : fmt::format("`{}`: {}", oracle->check().command(), fact));
  }
  std::ranges::move(files_for_review(engine_, commit), std::back_inserter(assessment.review));
  std::ranges::move(inherited_review(engine_, commit, assessment.review),
                    std::back_inserter(assessment.review));

  clone::Repository& repository = engine_.repository();
  const bool was_green =
      std::ranges::all_of(oracles, [](const Oracle* oracle) { return oracle->baseline().green; });
  const bool unchanged = repository.tree_of(commit) == repository.tree_of(repository.base_commit());
  if (unchanged && was_green && !engine_.settings().loop.prompt.empty())
    assessment.review.push_back(
        {"no_change",
         "nothing has changed, and the check was green before, so nothing shows that the goal is met"});
  keep_most_items(assessment.review);
  return assessment;
}

std::optional<std::string> Assessor::objection(const Assessment& assessment,
                                               const std::function<bool()>& out_of_turns) {
  failures_in_a_row_ = assessment.failure ? failures_in_a_row_ + 1 : 0;
  std::vector<ReviewItem> mendable = assessment.review;
  std::erase_if(mendable, [](const ReviewItem& item) { return item.id == kFlakeBoundUnmet; });
  bool news = false;
  for (const ReviewItem& item : mendable) news = told_.insert(identity_of(item)).second || news;
  if (!assessment.failure && !news) return std::nullopt;

  const auto choice = engine_.choose<records::Objection>([&]() -> std::optional<records::Objection> {
    if (!assessment.failure) {
      return records::Objection{
          engine_.iteration(), !out_of_turns(),
          "The check is green, but a person would have to accept this first:" + bullet_list(mendable)};
    }
    // Nothing is recorded, so that a resumed run with a higher cap does tell the agent.
    const bool stalled = failures_in_a_row_ > engine_.settings().loop.no_progress_k;
    if (out_of_turns() || (stalled && engine_.pauses())) return std::nullopt;
    return records::Objection{
        engine_.iteration(), true,
        assessment.printed.empty()
            ? "The check is green, but tests that you can't see fail. Solve the task in general."
            : "The check is green in your tree, but not on a clean checkout, which has no ignored file."};
  });
  if (!choice || !choice->told) return std::nullopt;
  return assessment.failure ? choice->why
                            : choice->why +
                                  "\nIf the task does not call for it, undo it and mend the cause. If it "
                                  "does, leave it and say why.";
}

Conclusion Assessor::conclude(const Assessment& assessment, const std::string& success) {
  if (assessment.failure) {
    Conclusion end = *assessment.failure;
    end.limit = policy::Limit::patience;
    if (failures_in_a_row_ > engine_.settings().loop.no_progress_k || !engine_.iteration_cap("")) return end;
    end.limit = policy::Limit::iterations;
    if (end.reason != HaltReason::objective_unverified) end.reason = HaltReason::max_iterations_reached;
    return end;
  }
  records::Review review{assessment.commit, assessment.review, assessment.evidence};
  engine_.aside([&] { engine_.log(review); });
  if (review.items.empty()) return {HaltReason::success_condition_met, success};

  const GateAnswer answer = engine_.gate(
      {.question = "the check is green, but a person must accept this first:" + bullet_list(review.items),
       .unknown_to_earlier_releases = true});
  if (!answer.approved)
    return {HaltReason::reviewer_rejected,
            answer.reviewer + " did not accept the result" + (answer.note.empty() ? "" : ": " + answer.note)};
  review.approved_by = answer.reviewer;
  engine_.aside([&] { engine_.log(review); });
  return {HaltReason::success_condition_met,
          success + "; " + answer.reviewer + " accepted what needed review"};
}

}  // namespace bulkhead::runner
