#include <sys/resource.h>

#include <csignal>
#include <future>

#include "policy/halt.h"
#include "proxy/audit/audit_log.h"
#include "proxy/limits.h"
#include "tests/proxy/fixture.h"

namespace bulkhead::test {
namespace {

using Audit = ProxyTest;

TEST_F(Audit, TheLogExistsFromTheStartAndIsAllThatStays) {
  options.egress.allow = {"api.test"};
  gateway.emplace(options, runner::HostTerms());
  EXPECT_THAT(log(), IsEmpty());
  begin();
  end();
  EXPECT_THAT(gateway->close()["layers"].dump(), HasSubstr("seccomp"));
  const std::filesystem::directory_iterator files(folder.path());
  EXPECT_THAT(std::vector<base::Path>(files, {}), ElementsAre(folder.path() / "proxy.jsonl"));
}

TEST_F(Audit, ARequestInFlightIsLoggedOnceWhenTheProxyIsKilled) {
  std::promise<void> arrived;
  const Server slow([&](Wire& wire) {
    wire.read_message();
    wire.send(ok_response("hello"));
    wire.read_message();
    arrived.set_value();
    wire.read_to_end();
  });
  const std::string where = allow(slow);
  begin();
  get("http://" + where + "/done");
  Wire wire = dial_proxy();
  wire.send("GET http://" + where + "/in-flight HTTP/1.1\r\n\r\n");
  ASSERT_EQ(arrived.get_future().wait_for(std::chrono::seconds(20)), std::future_status::ready);
  ::kill(proxy_pid(), SIGKILL);
  EXPECT_TRUE(base::readable(gateway->stopped_fd(), 20'000));
  EXPECT_THROW(gateway->disconnect(), policy::Halt);
  gateway->close();
  EXPECT_THAT(columns(log(), {"decision", "path", "status"}),
              ElementsAre("allow /done 200", "allow /in-flight -"));
}

TEST_F(Audit, ANewLogRecoversWhatItsPredecessorAnnouncedButOnlyOnce) {
  {
    proxy::AuditLog crashed(folder.path());
    const proxy::Record first{.kind = "request", .path = "/first"};
    auto ticket = crashed.announce(first);
    crashed.announce({.kind = "request", .path = "/" + std::string(5000, '"')});
    crashed.write(first, std::move(ticket));
  }
  for (int count = 0; count < 2; ++count) proxy::AuditLog(folder.path()).sync();
  EXPECT_THAT(columns(log(), {"id", "path"}), ElementsAre("1 /first", StartsWith("2 /\"\"")));
}

TEST_F(Audit, TrafficStopsWhenTheLogCannotBeWritten) {
  const Server origin(say_hello, nullptr, "");
  const std::string where = allow(origin);
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{512 << 10, usual.rlim_max};
  ::setrlimit(RLIMIT_FSIZE, &small);
  gateway.emplace(options, runner::HostTerms());
  ::setrlimit(RLIMIT_FSIZE, &usual);
  begin();
  Wire wire = dial_proxy();
  const std::string request = "GET http://" + where + "/" + std::string(1000, 'a') + " HTTP/1.1\r\n\r\n";
  for (int count = 0; count < 1000 && !base::readable(gateway->stopped_fd()); ++count) {
    wire.send(request);
    wire.read_message();
  }
  EXPECT_THAT([&] { gateway->disconnect(); }, testing::ThrowsMessage<policy::Halt>(HasSubstr("too large")));
  gateway->close();
  EXPECT_LT(origin.requests().size(), 1000);
  EXPECT_EQ(log().size(), origin.requests().size());
}

TEST_F(Audit, RefusedHostsAreSummedAcrossResumes) {
  for (int run = 0; run < 2; ++run) {
    gateway.reset();
    begin();
    get("http://other.test/");
    end();
  }
  const auto refused = gateway->traffic().refused;
  ASSERT_EQ(refused.size(), 1);
  EXPECT_EQ(refused[0].count, 2);
  EXPECT_EQ(refused[0].remedy, "--egress-allow other.test:80");
  EXPECT_THAT(columns(log(), {"id"}), ElementsAre("1", "2"));
}

TEST_F(Audit, AFloodOfRefusalsIsCountedNotListed) {
  proxy::AuditLog flooded(folder.path());
  for (std::uint64_t count = 0; count < proxy::kMaxDenialsLoggedPerStep + 5; ++count) {
    flooded.write({.kind = "dns", .host = std::to_string(count), .remedy = ""});
  }
  EXPECT_EQ(flooded.end_step().refusals, proxy::kMaxDenialsLoggedPerStep + 5);
  EXPECT_EQ(flooded.refused().size(), proxy::kMaxRefusedHosts);
  const std::string text = base::read_file(folder.path() / "proxy.jsonl");
  EXPECT_EQ(base::lines(text).size(), proxy::kMaxDenialsLoggedPerStep + 1);
  EXPECT_THAT(base::lines(text).back(), HasSubstr("5 more refusals"));
}

TEST_F(Audit, HostileNamesStayText) {
  begin();
  resolve("\x1b[2J\"\xff\n.test");
  EXPECT_THAT(columns(end(), {"host"}), ElementsAre("%1b[2J\"%ff%0a.test"));
  EXPECT_EQ(gateway->traffic().refused.at(0).host, "%1b[2J\"%ff%0a.test");
}

}  // namespace
}  // namespace bulkhead::test
