#include "tests/clone/fixture.h"

#include "base/subprocess.h"

namespace bulkhead::clone {

CloneTest::CloneTest() {
  base::write_file(temp_.path() / ".gitconfig",
                   "[user]\nname = A\nemail = a@example.test\n[init]\ndefaultBranch = main\n"
                   "[protocol \"file\"]\nallow = always\n[core]\nfsync = none\n[gc]\nauto = 0\n");
  sh(temp_.path(), "git init -q --template= source");
  commit("echo one >a; mkdir dir; echo two >dir/b; echo '*.local' >.gitignore");
}

std::string CloneTest::sh(const base::Path& dir, const std::string& script) const {
  const auto done = base::run({.argv = {"sh", "-ec", script},
                               .env = {{"PATH", "/usr/bin:/bin"}, {"HOME", temp_.path()}, {"LC_ALL", "C"}},
                               .cwd = dir});
  EXPECT_EQ(done.status, 0) << script << "\n" << done.out << done.err;
  return done.out;
}

std::string CloneTest::in_work(const std::string& script) const {
  return sh(work_->dir(),
            "export GIT_ALTERNATE_OBJECT_DIRECTORIES=" + work_->mounts().at(0).host.string() + "\n" + script);
}

base::Path CloneTest::fresh_path() {
  return temp_.path() / ("fresh-" + std::to_string(++paths_));
}

void CloneTest::start(const std::string& dirty, const std::string& branch) {
  work_.reset();
  repository_dir_ = fresh_path();
  repository_ = Repository::create(repository_dir_, inspect_source({source_, branch, dirty}), cache_);
  work_ = std::make_unique<WorkTree>(*repository_, fresh_path(), repository_->base_commit(), std::nullopt);
}

base::Strings CloneTest::edit(const std::string& script) {
  in_work(script);
  const Snapshot snapshot = work_->record("Edit");
  skipped_ = snapshot.skipped;
  return listed(snapshot.changes);
}

base::Strings CloneTest::listed(const std::vector<Change>& changes) {
  base::Strings lines;
  for (const Change& change : changes)
    lines.push_back(std::string(1, "AMD"[static_cast<int>(change.kind)]) + " " + change.path);
  return lines;
}

std::string CloneTest::diff(DiffForm form) const {
  std::string text;
  repository_->diff(repository_->base_commit(), work_->commit(), form, [&](std::string_view line) {
    text += line;
    return true;
  });
  return text;
}

base::Strings CloneTest::check(const std::string& script) {
  in_work(script);
  return work_->undo_tracked_changes();
}

std::string CloneTest::stored(const std::string& path) const {
  return repository_->read(work_->commit(), path, base::kFileLimit).value_or("(absent)");
}

std::string CloneTest::all_objects() const {
  return in_work("git cat-file --batch-all-objects --batch");
}

std::string CloneTest::source_fingerprint() const {
  return in_source("find . -printf '%p %m %n %C@\\n' | sort; find . -type f -exec cksum {} + | sort");
}

}  // namespace bulkhead::clone
