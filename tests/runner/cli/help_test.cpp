// The help of every command, and the descriptions that the man page and the completions are made of.

#include <algorithm>
#include <regex>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "base/subprocess.h"
#include "policy/halt.h"
#include "runner/cli/command_table.h"
#include "runner/cli/manual/description.h"

namespace bulkhead::runner::manual {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

// The arguments of each call of bulkhead in these lines, as a real shell splits them. It is a restricted
// shell with no programs, so an example can change nothing.
std::vector<base::Strings> calls_in(const base::Strings& lines) {
  static const std::regex kPipeOrRedirection(R"( \| | \d?>+ ?\S+( \|)?)");
  const std::string script =
      "PATH=/nowhere; command_not_found_handle() { :; }; bulkhead() { local IFS=$'\\t'; echo \"$*\"; }; set "
      "-r\n" +
      std::regex_replace(base::join(lines, "\n"), kPipeOrRedirection, "\n");
  const auto shell = base::run({.argv = {"bash", "-ec", script}});
  EXPECT_EQ(shell.status, 0) << shell.err;
  std::vector<base::Strings> calls;
  for (const auto line : base::lines(shell.out)) {
    const auto words = base::split(line, '\t');
    calls.emplace_back(words.begin(), words.end());
  }
  return calls;
}

// Empty if the words parse.
std::string complaint_about(const base::Strings& words) {
  const Command* command = find_command(words.front());
  if (command == nullptr) return "no such command";
  Invocation call(command->name, command->summary, {words.begin() + 1, words.end()});
  call.stop_at_parse();
  try {
    command->run(call);
  } catch (const policy::UsageError& error) {
    return error.what();
  } catch (const Invocation::HelpShown&) {
    return "";
  }
  return "it did not stop";
}

Offer offered(std::string_view command, const std::string& name) {
  for (const auto& description : describe_commands()) {
    if (description.name != command) continue;
    for (const auto& parameters : {description.flags, description.arguments}) {
      const auto found = std::ranges::find(parameters, name, &Parameter::name);
      if (found != parameters.end()) return found->offer;
    }
  }
  ADD_FAILURE() << command << " has no " << name;
  return {};
}

TEST(Help, EveryCommandHasAnExampleOfItselfAndEachExampleParses) {
  for (const auto& command : describe_commands()) {
    base::Strings shown;
    for (const auto& words : calls_in(command.examples)) {
      shown.push_back(words.front());
      EXPECT_EQ(complaint_about(words), "") << base::shell_command(words);
    }
    EXPECT_THAT(shown, Contains(std::string(command.name)));
  }
}

TEST(Help, AWrongExampleWouldBeNoticed) {
  EXPECT_EQ(complaint_about({"gc", "--older-than=3d", "--dry-run"}), "");
  EXPECT_EQ(complaint_about({"logs", "-f"}), "");
  EXPECT_NE(complaint_about({"gc", "--dry"}), "");
  EXPECT_NE(complaint_about({"gc", "--dry-run-now"}), "");
  EXPECT_NE(complaint_about({"gc", "--older-than"}), "");
  EXPECT_NE(complaint_about({"gc", "--older-than=1d", "--older-than", "2d"}), "");
  EXPECT_NE(complaint_about({"status", "one", "two"}), "");
}

// A flag is declared to the parser only when it is used, so a clash would otherwise wait for a user.
TEST(Help, NoCommandDeclaresAFlagTwice) {
  for (const auto& command : describe_commands()) {
    base::Strings names;
    for (const auto& flag : common_flags()) names.push_back(flag.name);
    for (const auto& flag : command.flags) names.push_back(flag.name);
    for (const auto& name : names) EXPECT_EQ(std::ranges::count(names, name), 1) << command.name << name;
  }
}

TEST(Completion, OffersWhatAValueCanBe) {
  EXPECT_THAT(offered("run", "--dirty").words, ElementsAre("include", "ignore"));
  EXPECT_THAT(offered("run", "--agent").words, Contains("claude-code"));
  EXPECT_THAT(offered("run", "--judge-provider").words, Contains("gemini"));
  EXPECT_THAT(offered("run", "--setup-allow").words, Contains("npm"));
  EXPECT_THAT(offered("probe-check", "--perturb").words, Contains("all"));
  EXPECT_THAT(offered("run", "--egress-allow").words, IsEmpty());
  EXPECT_EQ(offered("run", "FILE"), Offer{.files = true});
  EXPECT_EQ(offered("run", "--run-id"), Offer{});
  EXPECT_EQ(offered("resume", "--run-id"), Offer{.runs = true});
  EXPECT_EQ(offered("verify", "RUN"), (Offer{.folders = true, .runs = true}));
  EXPECT_EQ(offered("exec", "CMD"), Offer{.programs = true});
}

}  // namespace
}  // namespace bulkhead::runner::manual
