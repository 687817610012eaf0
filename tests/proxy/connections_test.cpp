#include <openssl/ssl.h>

#include "base/crypto.h"
#include "tests/proxy/fixture.h"

namespace bulkhead::test {
namespace {

class Inspection : public ProxyTest {
 protected:
  Server origin{say_hello, authority(), "api.test"};
};

TEST_F(Inspection, ShowsMethodPathAndStatus) {
  const std::string where = allow(origin);
  begin();
  Wire wire = enter_tls(where);
  for (const std::string path : {"/one", "/two"}) {
    wire.send("GET " + path + " HTTP/1.1\r\nHost: " + where + "\r\n\r\n");
    EXPECT_THAT(wire.read_message(), EndsWith("hello"));
  }
  EXPECT_THAT(columns(end(), {"decision", "path", "status"}),
              ElementsAre("allow /one 200", "allow /two 200"));
  EXPECT_EQ(origin.connections(), 1);
}

TEST_F(Inspection, AllNamesOfAConnectionMustAgree) {
  const std::string where = allow(origin);
  const std::string other = allow(origin, "other.test");
  begin();
  EXPECT_FALSE(enter(where).start_tls(expect("other.test")));
  for (const std::string& request :
       {"GET / HTTP/1.1\r\nHost: " + other, "GET https://" + other + "/ HTTP/1.1"}) {
    Wire wire = enter_tls(where);
    wire.send(request + "\r\n\r\n");
    EXPECT_THAT(wire.read_message(), has_status(403));
  }
  EXPECT_THAT(columns(end(), {"decision"}), ElementsAre("deny", "deny", "deny"));
  EXPECT_EQ(origin.connections(), 0);
}

TEST_F(Inspection, AServerMustProveItsName) {
  proxy::Authority unknown;
  const Server stranger(say_hello, &unknown, "stranger.test");
  const std::string untrusted = allow(stranger, "stranger.test");
  const std::string misnamed = allow(origin, "other.test");
  const std::string genuine = allow(origin);
  begin();
  EXPECT_THAT(get("https://" + untrusted), AllOf(has_status(502), HasSubstr("--upstream-ca")));
  EXPECT_THAT(get("https://" + misnamed), has_status(502));
  EXPECT_THAT(stranger.requests(), IsEmpty());
  EXPECT_THAT(origin.requests(), IsEmpty());
  EXPECT_THAT(get("https://" + genuine), has_status(200));
}

TEST_F(Inspection, AClientThatIgnoresTheProxyIsServed) {
  options.egress.allow = {"*.example.test:" + std::to_string(origin.port())};
  allow(origin);
  begin();
  ASSERT_EQ(resolve("API.test"), kFirstStub);
  EXPECT_EQ(resolve("a.example.test"), "127.64.0.2");
  EXPECT_EQ(resolve("example.test"), "");
  Wire wire = Wire::dial(kFirstStub, origin.port());
  ASSERT_TRUE(wire.start_tls(expect("api.test")));
  wire.send("GET /direct HTTP/1.1\r\nHost: api.test\r\n\r\n");
  EXPECT_THAT(wire.read_message(), EndsWith("hello"));
  EXPECT_THAT(columns(end(), {"decision", "host"}), ElementsAre("deny example.test", "allow api.test"));
}

TEST_F(Inspection, AStubAddressMeansNothingInTheNextStep) {
  allow(origin);
  begin();
  ASSERT_EQ(resolve("api.test"), kFirstStub);
  end();
  begin();
  EXPECT_THAT(Wire::dial(kFirstStub, origin.port()).read_message(), has_status(403));
}

using Tunnels = Inspection;

TEST_F(Tunnels, CarryTlsForTheirOwnNameAlone) {
  const std::string where = options.egress.tunnel.emplace_back(locate(origin));
  begin();
  auto nameless = expect("api.test");
  SSL_ctrl(nameless.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, nullptr);
  EXPECT_FALSE(enter(where).start_tls(std::move(nameless)));
  EXPECT_FALSE(enter(where).start_tls(expect("other.test")));
  Wire wire = enter_tls(where);
  wire.send("GET /unseen HTTP/1.1\r\n\r\n");
  EXPECT_THAT(wire.read_message(), EndsWith("hello"));
  const auto records = end();
  EXPECT_THAT(columns(records, {"decision", "kind", "path"}),
              ElementsAre("deny tunnel -", "deny tunnel -", "allow tunnel -"));
  EXPECT_EQ(records.at(1)["bytes_up"], 0);
}

TEST_F(Tunnels, LetTheServerSpeakFirstAndCarryBulkBothWays) {
  const Server greeter([](Wire& wire) {
    wire.send("SSH-2.0-test\r\n");
    wire.send(wire.read_to_end());
  });
  const std::string where = options.egress.tunnel.emplace_back(locate(greeter));
  const std::string bulk = "SSH" + base::random_bytes(20 << 20);
  begin();
  Wire wire = enter(where);
  EXPECT_EQ(wire.read_until("\n"), "SSH-2.0-test\r\n");
  wire.send(bulk);
  wire.finish_sending();
  EXPECT_TRUE(wire.read_to_end() == bulk);
  EXPECT_THAT(columns(end(), {"bytes_up", "bytes_down"}),
              ElementsAre(std::to_string(bulk.size()) + " " + std::to_string(bulk.size() + 14)));
}

using Chaining = Inspection;

TEST_F(Chaining, SendsEverythingThroughTheOperatorsProxy) {
  std::mutex mutex;
  base::Strings seen;
  const Server parent([&](Wire& wire) {
    const std::string request = wire.read_message();
    const std::scoped_lock lock(mutex);
    seen.push_back(request);
    if (request.starts_with("CONNECT")) {
      wire.send("HTTP/1.0 200 Go on\r\n\r\n");
      wire.start_tls(authority()->impersonate(*policy::Host::parse("far.test")));
      wire.read_message();
    }
    wire.send(ok_response("from afar", "Connection: close\r\n"));
  });
  options.egress.allow = {"far.test", "far.test:80", "localhost:80"};
  options.egress.upstream_proxy = "http://user:p%40ss@127.0.0.1:" + std::to_string(parent.port());
  begin();
  EXPECT_THAT(get("https://far.test/a"), EndsWith("from afar"));
  EXPECT_THAT(get("http://far.test/b"), EndsWith("from afar"));
  EXPECT_THAT(get("http://localhost/c"), has_status(403));
  const std::scoped_lock lock(mutex);
  const auto has_login = HasSubstr("Proxy-Authorization: Basic " + base::to_base64("user:p@ss"));
  EXPECT_THAT(seen, ElementsAre(AllOf(StartsWith("CONNECT far.test:443 "), has_login),
                                AllOf(StartsWith("GET http://far.test/b "), has_login)));
}

}  // namespace
}  // namespace bulkhead::test
