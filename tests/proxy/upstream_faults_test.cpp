#include <sys/socket.h>

#include "tests/proxy/fixture.h"

namespace bulkhead::test {
namespace {

class UpstreamFaults : public ProxyTest {
 protected:
  std::uint64_t failures_of(const std::string& url) {
    begin(Grant::hosts);
    get(url);
    end();
    return traffic.upstream_failures;
  }
};

TEST_F(UpstreamFaults, OnlyStatusesThatPassAreCounted) {
  const Server server(
      [](const std::string& request) {
        return "HTTP/1.1 " + request.substr(5, 3) + " X\r\nContent-Length: 0\r\n\r\n";
      },
      nullptr, "");
  const std::string url = "http://" + allow(server) + "/";
  for (const char* status : {"408", "429", "500", "503"}) EXPECT_EQ(failures_of(url + status), 1) << status;
  for (const char* status : {"200", "401", "404"}) EXPECT_EQ(failures_of(url + status), 0) << status;
  EXPECT_EQ(failures_of("http://unlisted.test/"), 0);
}

TEST_F(UpstreamFaults, BrokenConnectionsAreCountedAndBrokenServersAreNot) {
  const auto sends = [](const std::string& bytes) {
    return [bytes](Wire& wire) {
      wire.read_message();
      wire.send(bytes);
      wire.finish_sending();
    };
  };
  const Server cutting(sends("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"));
  const Server babbling(sends("nonsense\r\n\r\n"));
  const std::string cut = allow(cutting, "cut.test");
  const std::string babble = allow(babbling, "babble.test");
  const std::string closed = allow(Server(say_hello, nullptr, ""), "closed.test");
  EXPECT_EQ(failures_of("http://" + cut), 1);
  EXPECT_EQ(failures_of("http://" + closed), 1);
  EXPECT_EQ(failures_of("http://" + babble), 0);
}

TEST_F(UpstreamFaults, ATunnelCountsWhenItIsRefusedOrReset) {
  const Server server([](Wire& wire) {
    if (wire.read_some() != "reset") return wire.finish_sending();
    // Connecting to no address drops the connection with a reset.
    const sockaddr nowhere{.sa_family = AF_UNSPEC};
    EXPECT_EQ(::connect(wire.fd(), &nowhere, sizeof nowhere), 0);
  });
  const std::string open = locate(server, "open.test");
  const std::string closed = locate(Server(say_hello, nullptr, ""), "closed.test");
  options.egress.tunnel = {open, closed};
  for (const std::string word : {"hello", "reset"}) {
    begin(Grant::hosts);
    Wire wire = enter(open);
    wire.send(word);
    wire.read_to_end();
    end();
    EXPECT_EQ(traffic.upstream_failures, word == "reset" ? 1 : 0) << word;
  }
  begin(Grant::hosts);
  EXPECT_THAT(ask("CONNECT " + closed + " HTTP/1.1\r\n\r\n"), has_status(502));
  end();
  EXPECT_EQ(traffic.upstream_failures, 1);
}

}  // namespace
}  // namespace bulkhead::test
