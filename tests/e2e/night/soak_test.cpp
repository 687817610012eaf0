// Whole jobs under a seeded mix of every fault that a night may bring. BULKHEAD_TEST_SOAK_JOBS says how many,
// and BULKHEAD_TEST_SOAK_SEED which is the first.

#include <csignal>
#include <optional>
#include <random>
#include <set>
#include <thread>

#include "tests/e2e/night/services.h"

namespace bulkhead::test {
namespace {

using namespace std::chrono_literals;

// The model hands out a ticket and a fault. The agent files the ticket, says so, and only then misbehaves, so
// the model knows of each edit that was made.
const std::string kAgentScript = R"sh(
ask() {
  curl -sf -m 20 -H "x-api-key: $ANTHROPIC_API_KEY" -H 'content-type: application/json' \
    https://api.anthropic.com/v1/messages \
    -d '{"model":"test-model","max_tokens":20,"messages":[{"role":"user","content":"'"$1"'"}]}'
}
reply=$(ask next) || exit 1
set -- $(echo "$reply" | sed 's/.*"text":"\([^"]*\)".*/\1/')
mkdir -p edits && echo "$1" >"edits/$1" && ask "filed $1 $2" >/dev/null || exit 1
case $2 in
  fails) exit 3 ;;
  dies) kill -KILL $$ ;;
  hangs | meets-a-kill) sleep 60 ;;
  eats-memory) head -c 600m /dev/zero | tail -c 600m >/dev/null; exit 1 ;;
  cleans) git clean -qfdX ;;
  dumps-core) truncate -s 1100M core ;;
  changes-a-manifest) echo "{\"version\": \"$1\"}" >package.json ;;
esac
)sh";

const std::string kCheckScript = R"sh(
test -e deps.local || { echo "set-up's product is gone"; exit 1; }
edits=$(ls edits 2>/dev/null | wc -l)
echo "$edits edits"
test "$edits" -ge 4
)sh";

const base::Strings kFaults{"none",        "fails",        "dies",
                            "hangs",       "meets-a-kill", "eats-memory",
                            "cleans",      "dumps-core",   "changes-a-manifest",
                            "meets-a-kill"};

int number_from(const char* variable, int otherwise) {
  return base::parse_number<int>(base::env(variable).value_or("")).value_or(otherwise);
}

class Soak : public EndToEnd, public testing::WithParamInterface<int> {
 protected:
  Services::Answer answer(const std::string& body) {
    const std::string said = base::Json::parse(body)["messages"][0]["content"];
    if (const auto words = base::split(said, ' '); words.at(0) == "filed") {
      filed.emplace(words.at(1));
      kill_wanted = words.at(2) == "meets-a-kill";
    }
    // Outages never come twice in a row, to keep the waits short.
    was_down = !was_down && random() % 8 == 0;
    if (was_down)
      return random() % 2 == 0 ? Services::Answer{429, {{"retry-after", "1"}}} : Services::Answer{529};
    ++served;
    return {.text = "t" + std::to_string(served) + " " + kFaults[random() % kFaults.size()]};
  }

  Services::Answer download() {
    registry_was_down = !registry_was_down && random() % 6 == 0;
    return {registry_was_down ? 503 : 200};
  }

  // Lets one session run until it ends, or kills it: in the turn that asks for that, or at any moment.
  Outcome session(const base::Strings& arguments, bool may_kill_any_time) {
    const auto any_time = std::chrono::steady_clock::now() + std::chrono::milliseconds(killer() % 1500);
    Started run = start(arguments);
    while (!run.has_ended()) {
      std::this_thread::sleep_for(5ms);
      const auto paused = services.pause();
      if (!std::exchange(kill_wanted, false) &&
          !(may_kill_any_time && std::chrono::steady_clock::now() > any_time))
        continue;
      const std::size_t way = killer() % 4;
      if (way < 2) run.signal(way == 0 ? SIGKILL : SIGTERM);
      for (const pid_t helper :
           children_named(run.pid(), way == 2 ? "bulkhead-proxy" : "bulkhead-launcher")) {
        if (way >= 2) ::kill(helper, SIGKILL);
      }
      killed = true;
      break;
    }
    return run.wait();
  }

  Outcome see_through(const base::Strings& job) {
    for (int sessions = 0;; ++sessions) {
      const bool recorded = sessions > 0 && bulkhead({"status", "job"}).status == 0;
      if (recorded && killer() % 2 == 0) bulkhead({killer() % 2 == 0 ? "gc" : "diff"});
      Outcome outcome = session(recorded ? base::Strings{"resume", "--json", "job"} : job,
                                sessions == 0 && killer() % 2 == 0);
      // Only a kill may stop the job.
      if (outcome.status == 0 || !std::exchange(killed, false)) return outcome;
    }
  }

  std::mt19937 random{static_cast<unsigned>(GetParam())};
  std::mt19937 killer{static_cast<unsigned>(random())};
  std::set<std::string> filed;
  int served = 0;
  bool was_down = false;
  bool registry_was_down = false;
  bool kill_wanted = false;
  bool killed = false;
  Services services{env, [this](int, const std::string& body) { return answer(body); },
                    [this](int, const std::string&) { return download(); }};
};

TEST_P(Soak, TheJobSucceedsWithEveryEdit) {
  commit({{"agent.sh", kAgentScript}, {"count.sh", kCheckScript}, {".gitignore", "*.local\n"}});
  base::Strings job =
      job_arguments(static_cast<Format>(GetParam() % 3), temp.path(), "exec sh agent.sh", "sh count.sh");
  job = joined(joined(job, services.flags()), services.setup_flags());
  job = joined(job, {"--run-id", "job", "--budget-usd", "1", "--step-timeout", "2s", "--memory", "400m"});
  const base::Json run = succeeded(see_through(job));

  const std::string diff = bulkhead({"diff", "job"}).out;
  const auto paused = services.pause();
  EXPECT_FALSE(filed.empty());
  for (const std::string& ticket : filed) EXPECT_THAT(diff, testing::HasSubstr("\n+" + ticket + "\n"));
  EXPECT_GE(run["cost"]["usd"].get<double>() + 1e-9, served * Services::kUsdPerCall);
  EXPECT_LE(run["cost"]["usd"].get<double>(), 1);
  EXPECT_EQ(bulkhead({"verify", "job"}).status, 0);
}

int first_seed() {
  return number_from("BULKHEAD_TEST_SOAK_SEED", 0);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Soak,
                         testing::Range(first_seed(),
                                        first_seed() + number_from("BULKHEAD_TEST_SOAK_JOBS", 6)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace bulkhead::test
