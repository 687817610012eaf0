// `--mount-ro` of what the source repository ignores.

#include "base/crypto.h"
#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Lending : public EndToEnd {
 protected:
  Lending() {
    commit({{".gitignore", "*.local\n"}, {"config/shared", "x\n"}});
    write({{"config/env.local", "canary\n"}, {"data.local/deep/one", "1\n"}, {"other.local", "x\n"}});
  }
};

TEST_F(Lending, EveryCheckoutHasACopyAndTheResultNever) {
  const std::string present = "grep -q canary config/env.local && test -s data.local/deep/one";
  const base::Json run = succeeded(
      loop(kFix + "; git clean -qfdx data.local; echo '*.o' >.gitignore; echo canary2 >config/env.local",
           present + " && test ! -e other.local && " + kCheck,
           {"--setup", present, "--mount-ro", "config/env.local", "--mount-ro", "data.local/", "--unblock",
            ".gitignore"}));
  EXPECT_THAT(bulkhead({"diff"}).out, testing::AllOf(HasSubstr("calc.sh"), Not(HasSubstr("canary"))));
  EXPECT_EQ(base::read_file(repo / "config/env.local"), "canary\n");
  EXPECT_THAT(stored("canary2"), testing::Each(Not(HasSubstr("scratch"))));
  const base::Json envelope = base::Json::parse(base::read_file(run["receipt"].get<std::string>()));
  const base::Json statement =
      base::Json::parse(base::from_base64(envelope["payload"].get<std::string>()).value());
  EXPECT_EQ(statement["predicate"]["lent"].dump(), R"(["config/env.local","data.local"])");
}

TEST_F(Lending, NothingElseInTheSourceCanBeLent) {
  for (const char* path : {".", ".git/config", "config", "calc.sh"})
    halted(loop(kFix, kCheck, {"--mount-ro", path}), 13, "credential_scope_invalid");
  halted(loop(kFix, kCheck, {"--mount-ro", "data.local", "--holdout", "data.local/deep"}), 13,
         "credential_scope_invalid");
}

}  // namespace
}  // namespace bulkhead::test
