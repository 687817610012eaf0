#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "clone/work_tree.h"
#include "runner/engine/setup/reads.h"
#include "runner/engine/step_ahead.h"
#include "zones/runtime.h"

namespace bulkhead::runner {

// A line of work: a commit, and the work tree and home in which steps see it. Those are made only when a
// step really runs, so replaying a journal touches no files, and a resumed run starts from a clean tree.
class Workspace {
 public:
  Workspace(clone::Repository& repository, const base::Path& scratch, std::string commit,
            std::optional<base::Owner> owner);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const std::string& commit() const { return commit_; }
  void move_to(const std::string& commit);

  clone::WorkTree& tree();
  // What holds the tree and the home.
  base::Path folder() { return tree().dir().parent_path(); }
  // Whether no step has seen the tree.
  bool is_clean() const { return roles_run_.empty() && !ahead_; }
  // The next step gets a clean checkout.
  void discard_tree();
  // The members of a step that put it here.
  zones::Step place(const std::string& cwd);
  // Commits what an editing step changed. All the work so far is one commit, so that what one step wrote and
  // the next removed is in no history that is handed over.
  clone::Snapshot record(const std::string& message);
  // Adds the lockfiles that the latest set-up rewrote for those manifests to that commit, which keeps its
  // message if this session wrote it.
  std::optional<clone::Snapshot> record_lockfiles(const base::Strings& manifests, const std::string& message);
  // Keeps the present commit in the history: later work builds on it.
  void keep_commit() { kept_ = commit_; }
  // Later work is recorded as one commit on top of that one.
  void record_on(std::string parent) { kept_ = std::move(parent); }

  // An agent is about to edit the tree. Until `end_turn`, the tree outlasts this object and this
  // process: see turn_folder.h.
  void begin_turn(int iteration, std::uint64_t effect, std::string_view notes);
  // Once the agent's zone is dead, and before `record`.
  std::optional<std::string> take_notes();
  // Once the journal names the turn's commit.
  void end_turn();

  // Nothing may touch the tree until the step has been taken and finished.
  void start_ahead(std::unique_ptr<zones::Runtime> runtime, zones::Step step);
  std::unique_ptr<StepAhead> take_step_ahead() { return std::move(ahead_); }

  // Whether set-up has yet to see the present manifests or other files that it read, or some of what it made
  // is gone.
  bool needs_setup() const { return needs_setup_ || source_changed_; }
  bool set_up_again_for_a_source() const { return source_changed_; }
  // `products` are paths that set-up left, and that the check may need. `altered` are tracked files.
  void mark_set_up(base::Strings products, base::Strings altered);
  // A second set-up in one tree may pass over what the first has read, so the two are added up.
  void note_reads_of_setup(Reads reads);
  const Reads& reads_of_setup() const { return *reads_; }
  // The entry of set-up's cache that the tree was given, or gave.
  struct Product {
    base::Path place;
    std::string identity;  // of that very making, and of the git state that it lies on
  };
  void note_product(Product product) { product_ = std::move(product); }
  // Null once any other step has seen the tree.
  const Product* untouched_product() const {
    return product_ && roles_run_ == std::set<std::string>{"setup"} && !ahead_ ? &*product_ : nullptr;
  }
  // For a line of work that agents edit.
  void watch_products() { watches_products_ = true; }
  bool watches_products() const { return watches_products_; }
  // Tests and runners' settings that the latest set-up wrote here, and the baseline's did not.
  const base::Strings& tests_of_setup() const { return tests_of_setup_; }
  void note_tests_of_setup(base::Strings paths) { tests_of_setup_ = std::move(paths); }
  // Whether the tree has the ignored files that a step in that role leaves, such as a report.
  bool has_files_of(const std::string& role) const { return roles_run_.contains(role); }
  void mark_run(const std::string& role) { roles_run_.insert(role); }

 private:
  bool lost_a_product() const;
  void note_changes(const std::vector<clone::Change>& changes, const std::string& to);

  clone::Repository& repository_;
  base::Path scratch_;
  std::string commit_;
  std::string kept_ = commit_;
  std::optional<base::Owner> owner_;
  bool needs_setup_ = true;
  bool source_changed_ = false;
  std::optional<Reads> reads_;
  std::optional<Product> product_;
  base::Strings altered_;
  std::string message_;  // of the latest snapshot
  bool watches_products_ = false;
  base::Strings products_;
  bool turn_open_ = false;
  bool has_notes_ = false;
  std::set<std::string> roles_run_;
  base::Strings tests_of_setup_;
  std::optional<base::TempDir> dir_;
  std::optional<clone::WorkTree> tree_;
  std::unique_ptr<StepAhead> ahead_;
};

}  // namespace bulkhead::runner
