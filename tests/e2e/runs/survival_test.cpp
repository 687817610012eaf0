// No crash loses a run, forgets spend or leaves anything behind.

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <csignal>
#include <fstream>
#include <random>
#include <set>
#include <thread>

#include "tests/support/end_to_end.h"
#include "tests/support/servers/test_model.h"

namespace bulkhead::test {
namespace {

using Clock = std::chrono::steady_clock;

// The zones' cgroups that hold no process. Those of another run beside this test are never empty for long.
std::set<base::Path> abandoned_cgroups() {
  std::set<base::Path> found;
  std::error_code gone;
  for (std::filesystem::recursive_directory_iterator entry("/sys/fs/cgroup", gone), end; entry != end;
       entry.increment(gone)) {
    if (!entry->path().filename().string().starts_with("bulkhead-")) continue;
    std::ifstream members(entry->path() / "cgroup.procs");
    if (members && members.peek() == EOF) found.insert(entry->path());
  }
  return found;
}

class Survival : public EndToEnd {
 protected:
  // Three iterations, each of which pays for a model call and leaves a process for its zone to end.
  base::Strings arguments(const std::string& id) const {
    const std::string keys = temp.path() / "keys";
    return joined(
        {"run", "--json", "--run-id", id, "--no-progress-k", "9", "--check", "grep 3 notes", "--exec",
         "sleep " + seconds + " >/dev/null 2>&1 & seq $BULKHEAD_ITERATION >notes || exit; " + kAskModel,
         "--budget-usd", "1000", "--mint-cmd",
         "echo minted >>" + keys + "; echo " + kRealKey.substr(0, 4) + "$KEY_REST", "--revoke-cmd",
         "echo revoked >>" + keys},
        model.flags());
  }

  // Returns false for a run that was killed before it was recorded.
  bool finish(const std::string& id, std::size_t calls_before, bool disk_was_full = false) {
    const Outcome status = bulkhead({"status", "--json", id});
    if (status.status != 0) return false;
    const base::Json reason = status.json()["halt_reason"];
    EXPECT_TRUE(reason.is_null() || reason == "success_condition_met" || reason == "internal_error" ||
                reason == "isolation_unsatisfiable" ||
                (disk_was_full && (reason == "execution_failure" || reason == "workspace_invalid")))
        << status;
    const base::Json run = succeeded(bulkhead({"resume", "--json", id}));
    EXPECT_THAT(bulkhead({"diff", id}).out, testing::EndsWith("@@\n+1\n+2\n+3\n"));
    EXPECT_EQ(bulkhead({"verify", id}).status, 0);
    EXPECT_GE(run["cost"]["usd"].get<double>() + 1e-9,
              usd_per_call * static_cast<double>(calls() - calls_before));
    EXPECT_GE(proxy_log(run, "allow").size(), calls() - calls_before);
    EXPECT_FALSE(exists(state / "runs" / id / "scratch"));
    return true;
  }

  std::size_t calls() const {
    return base::lines(base::read_file_if_present(model.request_log()).value_or("")).size();
  }

  bool all_keys_revoked() const {
    const std::string keys = base::read_file(temp.path() / "keys");
    const auto events = base::lines(keys);
    return std::ranges::count(events, "minted") == std::ranges::count(events, "revoked");
  }

  void SetUp() override {
    env.erase("ANTHROPIC_API_KEY");
    env["KEY_REST"] = kRealKey.substr(4);
    const auto started = Clock::now();
    usd_per_call = succeeded(bulkhead(arguments("whole")))["cost"]["usd"].get<double>() / 3;
    whole_run = Clock::now() - started;
  }

  void TearDown() override {
    EXPECT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 0; }));
    EXPECT_TRUE(eventually([&] { return all_keys_revoked(); }));
    EXPECT_TRUE(eventually([&] { return std::ranges::includes(cgroups_before, abandoned_cgroups()); }));
    EXPECT_THAT(base::read_file("/proc/self/mountinfo"),
                testing::Not(testing::HasSubstr(temp.path().string())));
  }

  TestModel model{env};
  std::string seconds = unique_seconds();
  std::set<base::Path> cgroups_before = abandoned_cgroups();
  double usd_per_call = 0;
  Clock::duration whole_run{};
};

// Each of root and an ordinary user runs this, so one pass of the tests has 210 kill points.
TEST_F(Survival, AnyProcessMayBeKilledAtAnyMoment) {
  const int points = base::parse_number<int>(base::env("BULKHEAD_TEST_KILL_POINTS").value_or("105")).value();
  const base::Strings victims{"bulkhead", "bulkhead-proxy", "bulkhead-launcher"};
  std::mt19937 random(::getuid());
  int recorded = 0;
  for (int point = 0; point < points && !HasFailure(); ++point) {
    const std::string id = "k" + std::to_string(point);
    const std::string& victim = victims[point % victims.size()];
    SCOPED_TRACE(id + " kills " + victim);
    const std::size_t calls_before = calls();
    Started run = start(arguments(id));
    std::this_thread::sleep_for(whole_run * std::uniform_real_distribution(0.0, 1.0)(random));
    if (victim == "bulkhead") run.signal(SIGKILL);
    for (const pid_t child : children_named(run.pid(), victim)) ::kill(child, SIGKILL);
    run.wait();
    recorded += finish(id, calls_before) ? 1 : 0;
  }
  EXPECT_GT(recorded, points / 2);
}

TEST_F(Survival, TheDiskMayFillAtAnyPoint) {
  const base::Path disk = temp.path() / "disk";
  create_directory(disk);
  // This program's own path, by which helpers are found, is lost if the namespace that it came from ends.
  static const base::Fd first_namespace = base::open_file("/proc/self/ns/mnt", O_RDONLY);
  ASSERT_EQ(::unshare(CLONE_NEWNS), 0);
  ASSERT_EQ(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
  ASSERT_EQ(::mount("disk", disk.c_str(), "tmpfs", 0, "size=64m"), 0);
  env["BULKHEAD_STATE_DIR"] = state = disk / "state";
  const auto resize = [&](std::uintmax_t bytes) {
    return ::mount(nullptr, disk.c_str(), nullptr, MS_REMOUNT, ("size=" + std::to_string(bytes)).c_str());
  };

  bool fitted = false;
  int recorded = 0;
  for (std::uintmax_t room = 4096; !fitted && !HasFailure(); room += 3 * 4096) {
    const std::string id = "room" + std::to_string(room);
    SCOPED_TRACE(id);
    const std::size_t calls_before = calls();
    const auto usage = space(disk);
    EXPECT_EQ(resize(usage.capacity - usage.free + room), 0);
    fitted = bulkhead(arguments(id)).status == 0;
    EXPECT_EQ(resize(64 << 20), 0);
    recorded += finish(id, calls_before, true) ? 1 : 0;
  }
  EXPECT_GT(recorded, 3);
  EXPECT_EQ(::umount2(disk.c_str(), MNT_DETACH), 0);
}

TEST_F(Survival, ATornLastLineIsCutOffAndOnlyOneResumeGoesOn) {
  const std::size_t calls_before = calls();
  halted(bulkhead(joined(arguments("torn"), {"--max-iterations", "1"})), 12, "max_iterations_reached");
  for (const char* log : {"events.jsonl", "proxy.jsonl", "spend.jsonl"}) {
    const base::Path path = state / "runs/torn" / log;
    base::write_file(path, base::read_file(path) + R"({"v":1,"seq":)");
  }
  Started first = start({"resume", "torn", "--max-iterations", "5"});
  Started second = start({"resume", "torn", "--max-iterations", "5"});
  for (const int status : {first.wait().status, second.wait().status})
    EXPECT_THAT(status, testing::AnyOf(0, 30));
  EXPECT_TRUE(finish("torn", calls_before));
  EXPECT_EQ(calls() - calls_before, 3U);
}

}  // namespace
}  // namespace bulkhead::test
