// What could hold a run up for ever, or make a healthy one look stuck.

#include <fcntl.h>
#include <httplib.h>
#include <sched.h>
#include <sys/mount.h>

#include <csignal>
#include <optional>
#include <thread>

#include "tests/support/end_to_end.h"
#include "tests/support/servers/listener.h"
#include "tests/support/servers/test_model.h"

namespace bulkhead::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class UnreadOutput : public EndToEnd {
 protected:
  UnreadOutput() {
    base::write_all(pipe.write.get(), std::string(::fcntl(pipe.write.get(), F_GETPIPE_SZ), '.'));
  }

  base::Child start_run(const std::string& agent, const base::Strings& flags = {}) {
    const base::Fd full = std::move(pipe.write);
    const base::Strings run{bulkhead_program(), "run", "--json",  "--run-id", "r",
                            "--exec",           agent, "--check", kCheck};
    return base::Child(
        {.argv = joined(run, flags), .env = env, .cwd = cwd, .out = full.get(), .err = full.get()});
  }

  bool is_sealed() const {
    return eventually([&] { return bulkhead({"verify", "r"}).status == 0; });
  }

  base::Pipe pipe = base::make_pipe();
};

TEST_F(UnreadOutput, HoldsUpNeitherTheReceiptNorTheHookAndIsKeptForItsReader) {
  base::Child run = start_run(kFix, {"--on-halt", "touch ../paged"});
  ASSERT_TRUE(is_sealed());
  ASSERT_TRUE(eventually([&] { return exists(temp.path() / "paged"); }));
  const std::string output = base::read_all(pipe.read.get(), 1 << 20, "the output");
  EXPECT_THAT(output, testing::ContainsRegex(R"(after 1 iteration.*"halt_reason":"success_condition_met")"));
  EXPECT_EQ(run.wait(), 0);
}

TEST_F(UnreadOutput, ASignalEndsTheRunAndItsProcess) {
  const base::Strings agent{"sleep", unique_seconds()};
  base::Child run = start_run(base::shell_command(agent));
  ASSERT_TRUE(eventually([&] { return count_processes(agent) == 1; }));
  run.signal(SIGTERM);
  ASSERT_TRUE(base::readable(run.pidfd(), 20'000));
  EXPECT_EQ(run.wait(), 128 + SIGTERM);
  EXPECT_TRUE(is_sealed());
}

TEST_F(UnreadOutput, ASignalEndsTheWaitForAReader) {
  base::Child run = start_run(kFix);
  ASSERT_TRUE(is_sealed());
  run.signal(SIGINT);
  ASSERT_TRUE(base::readable(run.pidfd(), 20'000));
  EXPECT_EQ(run.wait(), 0);
}

// A provider whose reply is a ping every tenth of a second.
class DrippingProvider {
 public:
  explicit DrippingProvider(int pings) {
    server_.Post("/v1/messages", [pings](const httplib::Request&, httplib::Response& response) {
      response.set_chunked_content_provider(
          "text/event-stream", [left = pings](std::size_t, httplib::DataSink& sink) mutable {
            std::this_thread::sleep_for(100ms);
            const std::string event =
                left-- > 0 ? "data: {\"type\":\"ping\"}\n\n" : "data: {\"type\":\"message_stop\"}\n\n";
            const bool sent = sink.write(event.data(), event.size());
            if (left < 0) sink.done();
            return sent;
          });
    });
    listener_.emplace(server_);
  }

  base::Strings flags() const {
    return {"--model-provider", "anthropic", "--model-endpoint", listener_.value().url()};
  }

 private:
  httplib::Server server_;
  std::optional<Listener> listener_;
};

class SignsOfLife : public EndToEnd {
 protected:
  SignsOfLife() { env["ANTHROPIC_API_KEY"] = kRealKey; }
};

TEST_F(SignsOfLife, AReplyThatIsStillStreamingIsOne) {
  const DrippingProvider provider(35);
  succeeded(loop(kAskModel + ";" + kFix, kCheck, joined(provider.flags(), {"--stall-timeout", "2s"})));
}

TEST_F(SignsOfLife, AnEndlessReplyEndsWithItsStep) {
  const DrippingProvider provider(1'000'000);
  const auto started = std::chrono::steady_clock::now();
  const Outcome outcome =
      loop(kAskModel, kCheck, joined(provider.flags(), {"--step-timeout", "1s", "--once"}));
  EXPECT_LT(std::chrono::steady_clock::now() - started, 15s);
  EXPECT_THAT(outcome.err, HasSubstr("--step-timeout"));
  EXPECT_EQ(proxy_log(outcome.json(), "allow").size(), 1);
}

TEST_F(SignsOfLife, TimeInWhichTheWatcherWasStoppedIsNoSilence) {
  const base::Strings agent{"sleep", unique_seconds()};
  const Started run =
      start({"run", "--run-id", "r", "--exec", base::shell_command(agent), "--check", kCheck});
  ASSERT_TRUE(eventually([&] { return count_processes(agent) == 1; }));
  Started watcher = start({"watch", "--json", "--stall-timeout", "3s", "r"});
  std::this_thread::sleep_for(700ms);
  watcher.signal(SIGSTOP);
  std::this_thread::sleep_for(3s);
  watcher.signal(SIGCONT);
  std::this_thread::sleep_for(500ms);
  EXPECT_EQ(count_processes(agent), 1);
  halted(watcher.wait(), 19, "heartbeat_stale");
}

using StateFolder = EndToEnd;

TEST_F(StateFolder, OneThatIsMountedNoexecIsRefusedAtOnce) {
  const base::Path disk = temp.path() / "disk";
  create_directory(disk);
  if (::unshare(CLONE_NEWNS) != 0) GTEST_SKIP() << "this user can't mount";
  ASSERT_EQ(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
  ASSERT_EQ(::mount("tmpfs", disk.c_str(), "tmpfs", MS_NOEXEC, nullptr), 0);
  env["BULKHEAD_STATE_DIR"] = disk / "state";
  for (const Outcome& outcome : {bulkhead({"doctor", "--json"}), loop(kFix)}) {
    EXPECT_EQ(outcome.status, 30);
    EXPECT_THAT(outcome.err, testing::ContainsRegex("noexec.*BULKHEAD_STATE_DIR"));
  }
  EXPECT_EQ(::mount(nullptr, disk.c_str(), nullptr, MS_REMOUNT, nullptr), 0);
  succeeded(loop(kFix));
  EXPECT_EQ(::umount2(disk.c_str(), MNT_DETACH), 0);
}

TEST_F(StateFolder, GcRemovesTheTemporaryFolderOfAKilledCommand) {
  const base::Path tmp = temp.path() / "tmp";
  create_directory(tmp);
  env["TMPDIR"] = tmp;
  const base::Strings command{"sleep", unique_seconds()};
  Started exec = start(joined({"exec", "--zone", "agent", "--egress-allow", "api.test", "--"}, command));
  ASSERT_TRUE(eventually([&] { return count_processes(command) == 1; }));
  EXPECT_EQ(bulkhead({"gc", "--json"}).json()["temporary_folders"].size(), 0);
  exec.signal(SIGKILL);
  exec.wait();
  ASSERT_TRUE(eventually([&] { return count_processes(command) == 0; }));
  EXPECT_EQ(bulkhead({"gc", "--json"}).json()["temporary_folders"].size(), 1);
  EXPECT_TRUE(is_empty(tmp));
}

}  // namespace
}  // namespace bulkhead::test
