#include <gmock/gmock.h>

#include "base/subprocess.h"
#include "runner/scan/test_report.h"

namespace bulkhead::runner {
namespace {

class NamingPrelude : public testing::Test {
 protected:
  // The variable as a program sees it, after a prelude that has no PATH to find programs on.
  std::string exported(const std::string& variable, const std::string& before = ":") {
    const std::string script = "set -eu; PATH=/nonexistent; HOME=$PWD; " + before + "; " +
                               std::string(naming_prelude()) + "; /bin/sh -c 'printf %s \"${" + variable +
                               "-unset}\"'";
    const auto done = base::run({.argv = {"/bin/sh", "-c", script}, .cwd = folder_.path()});
    EXPECT_EQ(done.status, 0);
    EXPECT_EQ(done.err, "");
    return done.out;
  }

  base::TempDir folder_;
};

TEST_F(NamingPrelude, IsOneLineThatAppends) {
  EXPECT_EQ(naming_prelude().find('\n'), std::string_view::npos);
  EXPECT_EQ(exported("PYTEST_ADDOPTS"), "-rpXfE");
  EXPECT_EQ(exported("PYTEST_ADDOPTS", "PYTEST_ADDOPTS='-k \"a b\"'"), "-k \"a b\" -rpXfE");
  EXPECT_EQ(exported("GOFLAGS", "GOFLAGS=-mod=vendor"), "-mod=vendor -test.v");
  EXPECT_EQ(exported("TESTOPTS", "TEST_OPTS=--seed=1"), "--seed=1 -v");
}

TEST_F(NamingPrelude, DoesNotHideGosStoredFlags) {
  EXPECT_EQ(exported("GOFLAGS"), "-test.v");
  base::make_private_dirs(folder_.path() / ".config/go");
  base::write_file(folder_.path() / ".config/go/env", "GOFLAGS=-tags=slow\n");
  EXPECT_EQ(exported("GOFLAGS"), "unset");
}

TEST_F(NamingPrelude, DoesNotReplaceARakeTasksOptions) {
  EXPECT_EQ(exported("TESTOPTS"), "unset");
  base::write_file(folder_.path() / "Rakefile", "Rake::TestTask.new\n");
  EXPECT_EQ(exported("TESTOPTS"), "-v");
  base::write_file(folder_.path() / "Rakefile", "Rake::TestTask.new { |t| t.options = '--exclude=/slow/' }");
  EXPECT_EQ(exported("TESTOPTS"), "unset");
}

}  // namespace
}  // namespace bulkhead::runner
