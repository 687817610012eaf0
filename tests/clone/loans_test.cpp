#include <sys/resource.h>

#include <csignal>

#include "tests/clone/fixture.h"

namespace bulkhead::clone {
namespace {

class LentFiles : public CloneTest {
 protected:
  LentFiles() {
    in_source("mkdir config; echo canary >config/env.local; cp a same.local; touch empty.local");
    start();
    repository_->lend(source_, {"config/env.local", "same.local", "empty.local"}, fresh_path());
    work_ = std::make_unique<WorkTree>(*repository_, fresh_path(), repository_->base_commit(), std::nullopt);
  }
};

TEST_F(LentFiles, StayOutOfTheResultUnderAnyName) {
  EXPECT_THAT(
      edit("cp config/env.local copy; cp copy dir/b; rm .gitignore; mv config conf; mv a moved; touch blank"),
      ElementsAre("D .gitignore", "D a", "A blank", "A moved"));
  EXPECT_THAT(skipped_, testing::AllOf(testing::SizeIs(3), testing::Each(HasSubstr("copy of a lent file"))));
  EXPECT_THAT(all_objects(), Not(HasSubstr("canary")));
}

TEST_F(LentFiles, ComeBackBeforeTheNextStepWholeOrNotAtAll) {
  EXPECT_THAT(edit("rm -r config"), IsEmpty());
  EXPECT_FALSE(exists(work_->dir() / "config"));

  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tiny{3, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &tiny);
  const std::string said = refusal([&] { work_->restore_loans(); });
  ::setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(said, HasSubstr("config/env.local"));
  EXPECT_FALSE(exists(work_->dir() / "config/env.local"));

  work_->restore_loans();
  EXPECT_THAT(edit("grep -q canary config/env.local"), IsEmpty());
}

}  // namespace
}  // namespace bulkhead::clone
