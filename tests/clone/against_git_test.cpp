#include <random>

#include "tests/clone/fixture.h"

namespace bulkhead::clone {
namespace {

namespace fs = std::filesystem;

// Makes the same edits in any two equal trees, given the same seed.
class RandomEditor {
 public:
  RandomEditor(base::Path dir, unsigned seed) : dir_(std::move(dir)), random_(seed) {}

  void edit() {
    const base::Path path = dir_ / random_path();
    switch (random_() % 10) {
      case 0:
        fs::remove_all(cleared(path));
        break;
      case 1:
        fs::create_symlink(random_path(), cleared(path));
        break;
      case 2:
        move(path, dir_ / random_path());
        break;
      case 3:
      case 4:
        base::write_file(cleared(path.parent_path() / ".gitignore"), random_rules());
        break;
      default:
        const std::string text = pick({"", "x\n", "y\n"});
        base::write_file(cleared(path), text, random_() % 4 == 0 ? 0755 : 0644);
    }
  }

 private:
  std::string pick(std::initializer_list<const char*> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  std::string random_path() {
    std::string path;
    for (auto depth = random_() % 4; depth > 0; --depth) path += pick({"a/", "b/", "a.c/"});
    return path + pick({"a", "b", "a.c", "b.o", "a-", "a0", "ab", "#x", "!x", "x ", "[a]", "é"});
  }

  std::string random_rules() {
    std::string text = pick({"", "", "\xEF\xBB\xBF"});
    for (auto rules = random_() % 5; rules > 0; --rules) {
      text += pick({"", "", "", "!", "!", "/", "!/", "**/", "a/", "a/**/", "*/"});
      text += pick({"a", "b", "*.o", "*.c", "a*", "*", "?", "a?", "[ab]", "[!a]*", "a[--0]", "#x", "\\#x",
                    "\\!x", "x\\ ", "\\[a]", "*[[:digit:]]", "**", ".gitignore"});
      text += pick({"", "", "", "/", "/*", "/**", "  "});
      text += pick({"\n", "\r\n"});
    }
    return text;
  }

  // Makes `path` a free name in a real folder.
  base::Path cleared(const base::Path& path) const {
    base::Path folder = dir_;
    for (const base::Path& name : path.lexically_relative(dir_).parent_path()) {
      folder /= name;
      if (!fs::is_directory(fs::symlink_status(folder))) fs::remove(folder);
      fs::create_directory(folder);
    }
    fs::remove_all(path);
    return path;
  }

  void move(const base::Path& path, const base::Path& to) const {
    const base::Path folder = cleared(path).parent_path();
    if (folder == dir_) return;
    fs::rename(folder, dir_ / "moving");
    fs::rename(dir_ / "moving", cleared(to));
  }

  base::Path dir_;
  std::mt19937 random_;
};

class AgainstGit : public CloneTest, public testing::WithParamInterface<unsigned> {};

TEST_P(AgainstGit, RandomEditsGiveTheSameTrees) {
  start();
  RandomEditor ours(work_->dir(), GetParam());
  RandomEditor theirs(source_, GetParam());
  for (int round = 0; round < 25; ++round) {
    for (int count = 0; count < 12; ++count) {
      ours.edit();
      theirs.edit();
    }
    const std::string tree = repository_->tree_of(work_->record("Edit").commit);
    ASSERT_EQ(tree + "\n", in_source("git add -A 2>/dev/null; git write-tree"))
        << "round " << round << "\n"
        << in_work("git ls-tree -r " + tree +
                   " >~/ours; git -C ~/source ls-tree -r $(git -C ~/source write-tree) | diff ~/ours - || :");
  }
  const std::string last = work_->commit();
  const std::string differing = "git read-tree " + last + "; git diff --name-only";
  for (int count = 0; count < 30; ++count) ours.edit();
  work_->undo_tracked_changes();
  EXPECT_EQ(in_work(differing), "");
  EXPECT_EQ(work_->record("Nothing").commit, last);
  work_->restore(repository_->base_commit());
  work_->restore(last);
  EXPECT_EQ(in_work(differing), "");
}

INSTANTIATE_TEST_SUITE_P(Seeds, AgainstGit, testing::Range(0U, 5U));

}  // namespace
}  // namespace bulkhead::clone
