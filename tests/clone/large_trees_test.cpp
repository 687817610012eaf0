// What only trees of thousands of files meet: parallel checkouts, the change feed and the trash.

#include <fcntl.h>
#include <sys/mman.h>

#include "clone/trash.h"
#include "tests/clone/fixture.h"

namespace bulkhead::clone {
namespace {

class LargeTrees : public CloneTest {
 protected:
  LargeTrees() {
    // Every folder is the same tree, so nothing has to be written but the checkout.
    in_source(
        "blob=$(git rev-parse HEAD:a); leaf=$(seq -f \"100644 blob $blob\t%g\" 100 | git mktree)\n"
        "src=$(seq -f \"40000 tree $leaf\t%g\" 21 | git mktree)\n"
        "top=$({ git ls-tree HEAD; echo \"40000 tree $src\tsrc\"; } | git mktree)\n"
        "git update-ref HEAD $(git commit-tree -m many $top)");
    start("ignore");
  }

  void write_through_mapping(const std::string& path) const {
    const base::Fd file = base::open_file(work_->dir() / path, O_RDWR);
    void* bytes = ::mmap(nullptr, 1, PROT_WRITE, MAP_SHARED, file.get(), 0);
    ASSERT_NE(bytes, MAP_FAILED);
    *static_cast<char*>(bytes) = 'O';
    ::munmap(bytes, 1);
  }
};

TEST_F(LargeTrees, EveryKindOfWriteIsSeenInALongRun) {
  EXPECT_EQ(in_work("git status --porcelain; find src -type f | wc -l; mkdir out.local"), "2100\n");
  for (int step = 0; step < 6; ++step) EXPECT_THAT(edit("cat src/1/1"), IsEmpty());
  write_through_mapping("src/1/1");
  EXPECT_THAT(edit("echo x >>src/2/1; chmod +x src/3/1; rm src/4/1; touch src/5/new; truncate -s 1 src/6/1\n"
                   "ln src/7/1 out.local/x; echo x >>out.local/x; rm out.local/x; ln src/8/1 out.local/kept"),
              ElementsAre("M src/1/1", "M src/2/1", "M src/3/1", "D src/4/1", "A src/5/new", "M src/6/1",
                          "M src/7/1"));
  EXPECT_THAT(edit("true"), IsEmpty());
  EXPECT_THAT(edit("echo x >>out.local/kept; echo x >>src/5/new"), ElementsAre("M src/5/new", "M src/8/1"));
  EXPECT_THAT(check("echo x >src/9/1"), ElementsAre("src/9/1"));
  EXPECT_THAT(edit("true"), IsEmpty());
  EXPECT_THAT(edit("echo x >src/9/1"), ElementsAre("M src/9/1"));
}

TEST_F(LargeTrees, ATreeThatIsThrownAwayGoesWithoutFollowingLinks) {
  const base::Path tree = work_->dir();
  in_work("ln -s " + source_.string() + " link");
  work_.reset();
  throw_away(tree, cache_);
  EXPECT_FALSE(exists(tree / "src"));
  empty_trash(cache_);
  EXPECT_EQ(sh(cache_, "find . -path './trash/*'"), "");
  EXPECT_EQ(in_source("cat a"), "one\n");
}

}  // namespace
}  // namespace bulkhead::clone
