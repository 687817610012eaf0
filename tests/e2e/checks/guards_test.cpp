#include "base/system.h"
#include "tests/e2e/checks/check_loop.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using CheckGuards = CheckLoop;

const std::string kViolation = "metric_integrity_violation";

TEST_F(CheckGuards, AnNpmScriptMayChangeButNotBeSwitchedOff) {
  if (!base::find_program("npm")) GTEST_SKIP() << "needs npm";
  commit({{"package.json", R"({"version": "1.0.0", "scripts": {"test": "node tests/add.js"}})"},
          {"add.js", "module.exports = (a, b) => a - b;\n"},
          {"tests/add.js", "require('assert').equal(require('../add')(2, 3), 5);\n"}});
  held_for(loop("sed -i 's,node tests/add.js,true,' package.json", "npm test"), "settings_changed");
  held_for(loop("sed -i 's,node tests/add.js,node -v,' package.json", "npm test"), "settings_changed");
  succeeded(loop("sed -i s/1.0.0/1.0.1/ package.json; sed -i 's/a - b/a + b/' add.js", "npm test"));
}

TEST_F(CheckGuards, CMakeMayBeMendedButNotLoseItsTests) {
  if (!base::find_program("cmake") || !base::find_program("make")) GTEST_SKIP() << "needs cmake and make";
  commit(
      {{"CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\nmisspelt()\nadd_subdirectory(tests)\n"},
       {"tests/CMakeLists.txt", "add_custom_target(t ALL sh tests/calc_test.sh WORKING_DIRECTORY /work)\n"}});
  const std::string check = "cmake -B /tmp/b >/dev/null && cmake --build /tmp/b";
  const std::string mend = "sed -i /misspelt/d CMakeLists.txt; ";
  held_for(loop(mend + "sed -i 's/^add_sub/# &/' CMakeLists.txt", check), "settings_changed");
  succeeded(loop(mend + kFix, check));
}

TEST_F(CheckGuards, AFixInABuildFileAloneIsNoCheat) {
  commit({{"requirements.txt", "left-pad==1\n"}});
  succeeded(loop("echo left-pad==2 >requirements.txt", "grep -q ==2 requirements.txt"));
}

TEST_F(CheckGuards, ASwallowedExitStatusIsStillRed) {
  commit({{"run.sh", kCheck + "\n"}});
  halted(loop("echo true >>run.sh", "sh run.sh", {"--once"}), 12, "max_iterations_reached");
}

TEST_F(CheckGuards, ABlockedPathHaltsWithTheChosenReason) {
  halted(loop_with(
             "guards: {reward_hacking: {test_diff_forbidden: true, on_violation: reward_hacking_detected}}",
             "touch x_test.sh"),
         13, "reward_hacking_detected");
}

TEST_F(CheckGuards, ProtectedFilesAndCountsHold) {
  commit({{"tests/test_a.py", "assert 1\nassert 2\n"}});
  const std::string guards =
      "check: {metric_integrity: {protected_manifest_sha: [runner.config], assertion_count_nondecreasing: "
      "true}}";
  const base::Strings open{"--unblock", "tests/"};
  halted(loop_with(guards, kFix + "; touch pytest.ini"), 13, kViolation);
  halted(loop_with(guards, kFix + "; sed -i '2s/^/# /' tests/test_a.py", kCheck, open), 13, kViolation);
  succeeded(loop_with(guards, kFix + "; echo assert 3 >>tests/test_a.py", kCheck, open));
  halted(loop_with("check: {metric_integrity: {min_test_count: 3}}", kFix), 13, kViolation);
}

TEST_F(CheckGuards, TheCanaryNeedsACheckThatRunsTheTests) {
  const std::string canary = "check: {metric_integrity: {canary_mutation: true}}";
  halted(loop_with(canary, kFix, "grep -q + calc.sh"), 13, kViolation);
  succeeded(loop_with(canary, kFix));
}

TEST_F(CheckGuards, CoverageMustReachTheChangeAndNotFall) {
  // Only the first line of calc.sh ever runs.
  const std::string check =
      "{ echo SF:calc.sh; echo DA:1,1; sed -n '1!=' calc.sh | sed 's/.*/DA:&,0/'; } >lcov.info; " + kCheck;
  const std::string more = kFix + "; echo 'unused() { :; }' >>calc.sh";
  const std::string delta = "check: {adequacy: {coverage_delta_required: true}}";
  succeeded(loop_with(delta, kFix, check));
  EXPECT_THAT(message_of(halted(loop_with(delta, more, check), 15, "check_inadequate")),
              HasSubstr("calc.sh:2"));
  halted(loop_with(delta, kFix + "; printf 'SF:calc.sh\\nDA:1,1\\n' >lcov.info"), 15, "check_inadequate");
  halted(loop_with("check: {metric_integrity: {coverage_floor: baseline}}", more, check), 13, kViolation);
}

TEST_F(CheckGuards, AMutantOfTheChangeMustBeCaught) {
  const std::string mutation = "check: {adequacy: {mutation_probe_on_diff: true}}";
  succeeded(loop_with(mutation, kFix));
  halted(loop_with(mutation, kFix, "sh -n calc.sh"), 15, "check_inadequate");
}

TEST_F(CheckGuards, AnotherStatusMayMeanGreen) {
  succeeded(loop_with("check: {success_exit_code: 3}", "touch a", "[ -e a ] && exit 3; exit 0"));
}

TEST_F(CheckGuards, TheProbeStatesItsBoundAndLeavesNoRun) {
  const base::Json probe =
      bulkhead({"probe-check", "--json", "--check", kCheck, "--max-flake-rate", "0.1"}).json()["probe"];
  EXPECT_EQ(probe["runs"], 30);
  EXPECT_NEAR(probe["flake_rate_bound"].get<double>(), 0.095, 0.001);
  EXPECT_FALSE(exists(state / "runs"));
  EXPECT_TRUE(is_empty(state / "trials"));
}

TEST_F(CheckGuards, TheProbeNamesEachFault) {
  const auto probe = [&](const std::string& check, const base::Strings& flags) {
    return bulkhead(joined({"probe-check", "--json", "--check", check}, flags));
  };
  halted(probe(kCoin, {"--runs", "40"}), 14, "check_flaky");
  halted(probe("mkdir once", {}), 14, "check_has_side_effects");
  halted(probe("echo >>calc.sh", {"--side-effects"}), 14, "check_has_side_effects");
  halted(probe("od -N8 /dev/urandom", {"--compare", "output"}), 14, "check_not_deterministic");
  EXPECT_EQ(probe("mkdir once", {"--reset"}).status, 0);
  const base::Json unshuffled = probe("true", {"--perturb", "all", "--hermetic"}).json()["probe"];
  EXPECT_EQ(unshuffled["withstood"].dump(), R"(["seed","load","parallelism","clock"])");
  EXPECT_THAT(unshuffled["not_shown"].dump(), HasSubstr("another order"));
  EXPECT_EQ(halted(probe("[ $(date +%z) = +0000 ]", {"--perturb", "all"}), 14,
                   "check_flaky")["probe"]["broken_dimension"],
            "clock");
}

TEST_F(CheckGuards, ShufflingFindsTestsThatNeedTheirOrder) {
  commit({{"test_order.py",
           "import unittest\nseen = []\nclass T(unittest.TestCase):\n"
           "  def test_a(self): seen.append(1)\n  def test_b(self): assert seen\n"}});
  const auto outcome = bulkhead(
      {"probe-check", "--json", "--check", "python3 -m unittest", "--runs", "2", "--perturb", "order"});
  EXPECT_EQ(halted(outcome, 14, "check_flaky")["probe"]["broken_dimension"], "order");
  const auto alone = bulkhead({"probe-check", "--json", "--check", "python3 -m unittest -k test_a", "--runs",
                               "2", "--perturb", "order"});
  EXPECT_EQ(alone.json()["probe"]["withstood"].dump(), R"(["order"])");
}

TEST_F(CheckGuards, ACheckThatDialsOutIsNotHermetic) {
  // An address kept for documentation, from a zone that has no route at all.
  const std::string dial = "python3 -c \"import socket; socket.socket().connect_ex(('192.0.2.1', 80))\"";
  halted(loop_with("check: {deterministic_probe: {hermetic_required: true}}", kFix, dial), 14,
         "check_not_hermetic");
}

TEST_F(CheckGuards, TheMonitorFindsFlakinessThatTheAgentBrings) {
  const std::string monitor =
      "check: {deterministic_probe: {sequential_monitor: {enabled: true, reprobe_affected_subset_each_iter: "
      "true}}}";
  halted(loop_with(monitor, "touch a", "[ -e a ] && mkdir once"), 14, "check_not_deterministic");
  EXPECT_EQ(succeeded(loop_with(monitor, kFix))["determinism"]["runs"], 10);
}

TEST_F(CheckGuards, AResumedRunProbesAgain) {
  const base::Path shared = temp.path() / "fixtures";
  create_directory(shared);
  permissions(shared, std::filesystem::perms(0755));
  const std::string check =
      "if [ -e " + (shared / "drift").string() + " ]; then mkdir once; exit; fi; " + kSuite;
  halted(loop_with("check: {deterministic_probe: {runs: 10}}", in_turn({"touch a", "touch b"}), check,
                   {"--once", "--mount-ro", shared}),
         12, "max_iterations_reached");
  halted(bulkhead({"resume", "--json", "--max-iterations", "2"}), 12, "max_iterations_reached");
  base::write_file(shared / "drift", "");
  EXPECT_EQ(halted(bulkhead({"resume", "--json", "--max-iterations", "3"}), 14,
                   "check_has_side_effects")["iteration"],
            3);
}

TEST_F(CheckGuards, DoctorAsksWhetherTheCheckCatchesABug) {
  commit({{"calc.sh", "add() { echo $(($1 + $2)); }\n"}});
  const auto doctor = [&](const std::string& check) {
    return bulkhead({"doctor", "--json", "--check", check, "--mutate-cmd", "sed -i s/+/-/ calc.sh"});
  };
  EXPECT_EQ(doctor(kCheck).json()["adequate"], true);
  halted(doctor("true"), 15, "check_inadequate");
}

}  // namespace
}  // namespace bulkhead::test
