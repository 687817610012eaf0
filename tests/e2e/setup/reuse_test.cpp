// Set-up is done once, until something that it read changes.

#include <fcntl.h>
#include <sys/stat.h>

#include "base/crypto.h"
#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class SetupReuse : public EndToEnd {
 protected:
  SetupReuse() { commit({{".gitignore", "*.local\ndeps/\n"}, {"wanted", "1\n"}, {"src/a.txt", "a\n"}}); }

  static base::Json facts(const base::Json& run) {
    const auto envelope = base::Json::parse(base::read_file(run["receipt"].get<std::string>()));
    return base::Json::parse(base::from_base64(envelope["payload"].get<std::string>()).value())["predicate"];
  }

  // How often set-up really ran in a run that succeeded.
  int runs_of(const std::string& setup, const base::Strings& flags = {}, const std::string& check = "true",
              const std::string& agent = kFix) {
    last = succeeded(loop(agent, check + " && " + kCheck, joined({"--setup", setup}, flags)));
    return facts(last)["setup_runs"];
  }

  std::vector<base::Path> packs() const {
    std::vector<base::Path> found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(state / "setups")) {
      if (entry.path().filename() == "product") found.push_back(entry.path());
    }
    return found;
  }

  const std::string copy = "cp wanted got.local";
  base::Json last;
};

class BaselineReuse : public SetupReuse {
 protected:
  bool reuses(const base::Strings& flags = {}, const std::string& before = "sleep 0.5") {
    runs_of(copy, flags, before + " && echo $MY_TOKEN");
    return facts(last).contains("baseline_reused");
  }
};

TEST_F(BaselineReuse, ALaterRunStartsFromItButSeesItsOwnGreen) {
  env["MY_TOKEN"] = "made-up-token-0123456789";
  const base::Strings flags{"--env", "MY_TOKEN"};
  EXPECT_FALSE(reuses(flags));
  const std::string maker = last["run_id"];
  ASSERT_TRUE(reuses(flags));
  EXPECT_EQ(facts(last)["baseline_reused"]["run_id"], maker);
  EXPECT_THAT(last["evidence"].dump(), HasSubstr("1 test that failed now passes"));
  EXPECT_THAT(bulkhead({"report"}).out, HasSubstr("as run " + maker + " saw it"));
  EXPECT_THAT(bulkhead({"logs"}).out, HasSubstr("not ok"));
  EXPECT_EQ(bulkhead({"verify"}).status, 0);
  const auto memo = base::Json::parse(base::read_file(packs().at(0).parent_path() / "baseline.json"));
  EXPECT_THAT(base::from_base64(memo["texts"][0].get<std::string>()).value(),
              testing::AllOf(HasSubstr("not ok"), testing::Not(HasSubstr("made-up-token"))));
}

TEST_F(BaselineReuse, AnythingThatMayChangeItRunsItAgain) {
  EXPECT_FALSE(reuses());
  EXPECT_FALSE(reuses({"--expect-red"}));
  const base::Path memo = packs().at(0).parent_path() / "baseline.json";
  const base::Json kept = base::Json::parse(base::read_file(memo));
  for (const auto& [member, value] :
       {std::pair{"/step/reused/made", "2020-01-01T00:00:00.000Z"}, {"/texts/0", "b2s="}}) {
    base::Json damaged = kept;
    damaged[base::Json::json_pointer(member)] = value;
    base::write_file(memo, damaged.dump());
    EXPECT_FALSE(reuses()) << member;
  }
  EXPECT_TRUE(reuses());
  commit({{"notes", "x\n"}});
  EXPECT_FALSE(reuses());
  EXPECT_FALSE(reuses({}, "sleep 0.51"));
  EXPECT_FALSE(reuses({"--fresh-setup"}, "sleep 0.51"));
}

TEST_F(SetupReuse, AFollowUpsProductServesNoOtherRun) {
  runs_of(copy, {}, "true", kFix + "; echo 2 >wanted");
  ASSERT_EQ(packs().size(), 1);
  succeeded(bulkhead({"run", "--json", "--from", last["run_id"], "--exec", "touch more"}));
  EXPECT_EQ(packs().size(), 1);
  EXPECT_EQ(bulkhead({"replay"}).status, 0);
  EXPECT_EQ(bulkhead({"shell", "--", "true"}).status, 0);
  EXPECT_EQ(packs().size(), 1);
}

TEST_F(BaselineReuse, FetchingLargeFilesMakesAnotherBaseline) {
  const std::string hash = base::sha256_hex("large\n");
  commit({{"a.bin", "version https://git-lfs.github.com/spec/v1\noid sha256:" + hash + "\nsize 6\n"}});
  commit({{".gitattributes", "*.bin filter=lfs -text\n"}});
  EXPECT_FALSE(reuses());
  EXPECT_TRUE(reuses());
  write({{".git/lfs/objects/" + hash.substr(0, 2) + "/" + hash.substr(2, 2) + "/" + hash, "large\n"}});
  EXPECT_FALSE(reuses());
}

TEST_F(SetupReuse, ServesTheConfirmationAndLaterRunsAndTheReceiptSaysSo) {
  const std::string check = "cmp wanted got.local";
  EXPECT_EQ(runs_of(copy, {}, check), 1);
  const std::string maker = last["run_id"];
  commit({{"notes", "x\n"}, {"src/a.txt", "b\n"}, {"src/new.c", ""}});
  EXPECT_EQ(runs_of(copy, {}, check), 0);
  const base::Json reused = facts(last)["setups_reused"];
  ASSERT_EQ(reused.size(), 2);
  EXPECT_EQ(reused[0]["run_id"], maker);
  EXPECT_EQ(reused[1]["at_commit"], last["commit"]);
  EXPECT_THAT(bulkhead({"report"}).out, HasSubstr("what run " + maker + " made"));

  commit({{"wanted", "2\n"}});
  EXPECT_EQ(runs_of(copy, {}, check), 1);
  EXPECT_EQ(runs_of(copy, {"--fresh-setup"}, check), 2);
  EXPECT_THAT(facts(last)["setups_reused"], IsEmpty());
}

struct Dependence {
  std::string name;
  std::string setup;
  Files change;
};

class SetupInputs : public SetupReuse, public testing::WithParamInterface<Dependence> {};

TEST_P(SetupInputs, AChangeRunsItAgain) {
  commit({{"install.sh", "if test -e conf/extra.txt; then touch x.local; fi\n"},
          {"conf/one.txt", ""},
          {".gitattributes", ""}});
  ASSERT_GE(runs_of(GetParam().setup), 1);
  commit({{"src/a.txt", "other\n"}});
  const bool reads_history = GetParam().name == "History";
  EXPECT_EQ(runs_of(GetParam().setup) > 0, reads_history);
  commit(GetParam().change);
  EXPECT_GE(runs_of(GetParam().setup), 1);
}

INSTANTIATE_TEST_SUITE_P(
    Kinds, SetupInputs,
    testing::Values(Dependence{"Listing", "ls s*/ >l.local", {{"src/b.c", ""}}},
                    Dependence{"NameInTheCommand", "test -e optional || true", {{"optional", ""}}},
                    Dependence{"NameInAScript", "sh install.sh", {{"conf/extra.txt", ""}}},
                    Dependence{"SettingsThatToolsSeek", "true", {{".npmrc", ""}}},
                    Dependence{"FolderThatToolsSeek", "true", {{"patches/a.diff", ""}}},
                    Dependence{"MarkInAListedFolder", "ls >l.local", {{"src/__init__.py", ""}}},
                    Dependence{"Attributes", "cat wanted", {{".gitattributes", "wanted eol=crlf\n"}}},
                    Dependence{"HardLink", "ln wanted w.local", {{"wanted", "2\n"}}},
                    Dependence{"OutputNowTracked", "n=mad; echo >${n}e", {{"made", "x\n"}}},
                    Dependence{"History", "git log -1 >v.local", {{"notes", ""}}}),
    [](const auto& info) { return info.param.name; });

TEST_F(SetupReuse, VariablesMountsAndToolchainsArePartOfTheKey) {
  const base::Path mount = temp.path() / "mount";
  const base::Path tools = temp.path() / "tools" / "bin";
  create_directories(mount / "deep/er");
  create_directories(tools);
  env["PATH"] = tools.string() + ":" + env["PATH"];
  env["FLAVOUR"] = "a";
  const base::Strings flags{"--mount-ro", mount, "--env", "FLAVOUR"};
  EXPECT_EQ(runs_of(copy, flags), 1);
  EXPECT_EQ(runs_of(copy, joined(flags, {"--step-timeout", "5m"})), 0);
  env["FLAVOUR"] = "b";
  EXPECT_EQ(runs_of(copy, flags), 1);
  base::write_file(mount / "deep/er/file", "new", 0644);
  EXPECT_EQ(runs_of(copy, flags), 1);
  base::write_file(tools / "compiler", "#!/bin/sh\n", 0755);
  EXPECT_EQ(runs_of(copy, flags), 1);
}

TEST_F(SetupReuse, RestoresAllThatSetUpDidAndKeepsItNewerThanItsSources) {
  const std::string setup =
      "mkdir -p deps/ro ~/.cache; cp wanted deps/ro/f; chmod 500 deps/ro; echo 'echo hi' >deps/x; chmod +x "
      "deps/x;"
      "ln -s x deps/link; ln deps/x deps/twin; echo h >~/.cache/h; rm src/a.txt; git config my.key value";
  const std::string check =
      "cmp wanted deps/ro/f && test ! -w deps/ro && deps/link && test deps/x -ef deps/twin && cat ~/.cache/h "
      "&&"
      "test ! -e src/a.txt && git config my.key && test ! wanted -nt deps/ro/f && touch deps/more";
  EXPECT_EQ(runs_of(setup, {}, check), 1);
  EXPECT_EQ(runs_of(setup, {}, check), 0);
  EXPECT_THAT(bulkhead({"diff", "--stat"}).out, HasSubstr("1 file changed"));
}

TEST_F(SetupReuse, NoAgentReachesAnotherRunsProduct) {
  commit({{"install.sh", "echo pure >dep.local; echo pure >~/dep\n"}});
  const std::string pure = "! grep spoilt dep.local ~/dep";
  const std::string spoil = "echo 'echo spoilt >dep.local' >>install.sh";
  EXPECT_GE(runs_of("sh install.sh", {}, "true", "echo spoilt >dep.local; " + spoil + "; " + kFix), 2);
  EXPECT_EQ(runs_of("sh install.sh", {}, pure), 0);
  // Not even one that has the very same script.
  commit({{"install.sh", "echo pure >dep.local; echo pure >~/dep\necho spoilt >dep.local\n"}});
  EXPECT_EQ(runs_of("sh install.sh"), 1);
}

TEST_F(SetupReuse, AProductThatHoldsAPassedSecretIsNotKept) {
  env["TOKEN"] = "made-up-token-of-some-length";
  EXPECT_EQ(runs_of("echo $TOKEN >~/rc", {"--env", "TOKEN"}), 2);
  EXPECT_THAT(stored(env["TOKEN"]), IsEmpty());
  EXPECT_EQ(runs_of("echo plain >~/rc", {"--env", "TOKEN"}), 1);
}

TEST_F(SetupReuse, OldDamagedAndCollectedEntriesAreMadeAgain) {
  EXPECT_EQ(runs_of(copy), 1);
  const std::array<timespec, 2> long_ago{{{0, UTIME_OMIT}, {std::time(nullptr) - (8L * 24 * 3600), 0}}};
  ASSERT_EQ(::utimensat(AT_FDCWD, packs().at(0).c_str(), long_ago.data(), 0), 0);
  EXPECT_EQ(runs_of(copy), 1);
  resize_file(packs().at(0), 9);
  EXPECT_EQ(runs_of(copy), 1);
  EXPECT_EQ(bulkhead({"gc"}).status, 0);
  EXPECT_EQ(packs().size(), 1);
  EXPECT_EQ(bulkhead({"gc", "--older-than", "0"}).status, 0);
  EXPECT_THAT(packs(), IsEmpty());
}

TEST_F(SetupReuse, RunsThatStartTogetherShareOneSetUp) {
  const base::Strings run{"run",     "--json", "--exec",  kFix,
                          "--check", kCheck,   "--setup", "sleep 0.3; " + copy};
  Started first = start(run);
  Started second = start(run);
  EXPECT_EQ(facts(succeeded(first.wait()))["setup_runs"].get<int>() +
                facts(succeeded(second.wait()))["setup_runs"].get<int>(),
            1);
}

TEST_F(SetupReuse, TheAgentsTreeIsSetUpAgainWhenASourceOfItChanges) {
  const std::string agent = "echo 2 >wanted; " + kFix;
  runs_of(copy, {"--once"}, "cmp wanted got.local", agent);
  // Also by a script that can't run twice in one tree.
  runs_of("mkdir deps && cp wanted deps/", {"--once"}, "cmp wanted deps/wanted", agent);
}

TEST_F(SetupReuse, AnEditThatBreaksSetUpCostsTheAgentNoFile) {
  const std::string agent =
      "if test -e mine.local; then echo 1 >wanted; " + kFix + "; else touch mine.local; echo 2 >wanted; fi";
  runs_of("grep 1 wanted", {"--max-iterations", "2"}, "true", agent);
}

TEST_F(SetupReuse, ARestoredTreeIsCleanToGit) {
  runs_of(copy);
  EXPECT_EQ(runs_of(copy, {}, "git diff-files --quiet wanted"), 0);
}

TEST_F(SetupReuse, ALockfileThatItRewritesForTheAgentsManifestIsInTheResult) {
  commit({{"Gemfile", "a\n"}, {"Gemfile.lock", "stale\n"}});
  const std::string setup = "cp Gemfile Gemfile.lock; date +%N >>wanted";
  runs_of(setup);
  EXPECT_EQ(result_file(last, "Gemfile.lock"), "stale\n");
  runs_of(setup, {}, "true", "echo b >>Gemfile; " + kFix);
  EXPECT_EQ(result_file(last, "Gemfile.lock"), "a\nb\n");
  EXPECT_EQ(result_file(last, "wanted"), "1\n");
  EXPECT_EQ(git({"rev-list", "--count", "HEAD.." + last["commit"].get<std::string>()}), "1\n");
}

TEST_F(SetupReuse, ARewrittenLockfileSurvivesAResume) {
  commit({{"Gemfile", "a\n"}, {"Gemfile.lock", "a\n"}});
  const std::string agent = "if grep -q b Gemfile; then " + kFix + "; else echo b >>Gemfile; fi";
  halted(loop(agent, kCheck, {"--setup", "cp Gemfile Gemfile.lock", "--once"}), 12, "max_iterations_reached");
  const auto run = succeeded(bulkhead({"resume", "--json", "--max-iterations", "2"}));
  EXPECT_EQ(result_file(run, "Gemfile.lock"), "a\nb\n");
}

}  // namespace
}  // namespace bulkhead::test
