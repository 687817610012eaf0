#include <csignal>

#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using testing::Not;

using Shell = EndToEnd;

TEST_F(Shell, RunsOnASetUpCopyAndChangesNothing) {
  const base::Json run =
      loop("echo tried >notes", "false", {"--once", "--setup", "echo made | tee dep"}).json();
  const Files before = files_beneath(run["run_dir"].get<std::string>());
  const Outcome inside = bulkhead(
      {"shell", "--", "sh", "-c", "cat notes dep; git diff --name-only HEAD~ HEAD; rm notes; exit 7"});
  EXPECT_EQ(inside.status, 7) << inside;
  EXPECT_EQ(inside.out, "tried\nmade\nnotes\n");
  EXPECT_THAT(inside.err, Not(HasSubstr("Running set-up")));
  EXPECT_EQ(files_beneath(run["run_dir"].get<std::string>()), before);
  EXPECT_EQ(bulkhead({"shell", "no-such-run", "--", "true"}).status, 125);
}

TEST_F(Shell, OpensWhereSetUpFails) {
  halted(loop(kFix, kCheck, {"--setup", "echo broken >&2; false"}), 30, "workspace_invalid");
  const Outcome inside = bulkhead({"shell", "--", "ls", "calc.sh"});
  EXPECT_EQ(inside.out, "calc.sh\n") << inside;
  EXPECT_THAT(inside.err, HasSubstr("broken"));
}

TEST_F(Shell, HasTheEditsOfATurnUnderWay) {
  Started run = start({"run", "--exec", "echo so-far >notes; sleep 60", "--check", kCheck});
  ASSERT_TRUE(eventually([&] { return bulkhead({"diff"}).out.find("so-far") != std::string::npos; }));
  EXPECT_EQ(bulkhead({"shell", "--", "sh", "-c", "git show HEAD:notes; rm notes"}).out, "so-far\n");
  run.signal(SIGTERM);
  run.wait();
  EXPECT_THAT(bulkhead({"diff"}).out, HasSubstr("+so-far"));
}

}  // namespace
}  // namespace bulkhead::test
