#include <latch>

#include "proxy/limits.h"
#include "tests/proxy/fixture.h"

namespace bulkhead::test {
namespace {

class Requests : public ProxyTest {
 protected:
  Server origin{say_hello, nullptr, ""};
};

TEST_F(Requests, AnEmptyAllowlistAllowsNothingAndLogsIt) {
  const std::string where = locate(origin);
  begin();
  EXPECT_THAT(get("http://" + where + "/a"), AllOf(has_status(403), HasSubstr("--egress-allow " + where)));
  EXPECT_THAT(ask("CONNECT api.test:443 HTTP/1.1\r\n\r\n"), has_status(403));
  EXPECT_EQ(resolve("api.test"), "");
  EXPECT_THAT(
      columns(end(), {"decision", "kind", "host", "method"}),
      ElementsAre("deny request api.test GET", "deny request api.test CONNECT", "deny dns api.test -"));
  EXPECT_EQ(traffic.refusals, 3);
  EXPECT_EQ(origin.connections(), 0);
}

TEST_F(Requests, AnAllowedRequestHasOneLineWithoutItsQuery) {
  const std::string where = allow(origin);
  begin(Grant::agent, 7);
  EXPECT_THAT(ask("POST http://" + where + "/a?key=canary HTTP/1.1\r\nContent-Length: 3\r\n\r\nabc"),
              EndsWith("hello"));
  EXPECT_THAT(
      origin.requests(),
      ElementsAre(AllOf(StartsWith("POST /a?key=canary HTTP/1.1\r\nHost: " + where), EndsWith("abc"))));
  EXPECT_THAT(
      columns(end(), {"decision", "zone", "iteration", "method", "path", "status", "bytes_up", "bytes_down"}),
      ElementsAre("allow agent 7 POST /a 200 " + std::to_string(origin.requests().at(0).size()) + " 5"));
}

TEST_F(Requests, NoHeaderNamesAnotherHostPathOrMethod) {
  const std::string where = locate(origin);
  options.egress.allow = {"GET " + where + "/open"};
  begin();
  const std::string url = "http://" + where + "/open";
  EXPECT_THAT(get(url, "X_HTTP_Method_Override: DELETE\r\n"), has_status(403));
  EXPECT_THAT(
      get(url,
          "X-Forwarded-Host: other\r\nX_Original_URL: /other\r\nTransfer_Encoding: other\r\nX_Own: kept\r\n"),
      has_status(200));
  EXPECT_THAT(origin.requests(), ElementsAre(AllOf(HasSubstr("X_Own: kept"), Not(HasSubstr("other")))));
}

TEST_F(Requests, ABodyThatAServerMayIgnoreEndsItsConnection) {
  const std::string where = allow(origin);
  begin();
  for (const std::string method : {"POST", "GET", "POST"}) {
    EXPECT_THAT(ask(method + " http://" + where + " HTTP/1.1\r\nContent-Length: 3\r\n\r\nabc"),
                has_status(200));
  }
  EXPECT_THAT(origin.requests(),
              ElementsAre(HasSubstr("keep-alive"), HasSubstr("Connection: close"), HasSubstr("keep-alive")));
  EXPECT_EQ(origin.connections(), 2);
}

TEST_F(Requests, EachGrantHasItsOwnList) {
  const std::string for_agent = allow(origin);
  const std::string for_setup = options.egress.setup_allow.emplace_back(locate(origin, "registry.test"));
  for (const Grant grant : {Grant::setup, Grant::hosts, Grant::agent}) {
    begin(grant);
    EXPECT_THAT(get("http://" + for_setup), has_status(grant == Grant::setup ? 200 : 403));
    EXPECT_THAT(get("http://" + for_agent), has_status(grant == Grant::setup ? 403 : 200));
    end();
  }
}

TEST_F(Requests, APrivateAddressNeedsItsOwnGrant) {
  const std::string port = ":" + std::to_string(origin.port());
  options.egress.allow = {"localhost" + port, "127.0.0.1" + port};
  begin();
  EXPECT_THAT(get("http://localhost" + port), AllOf(has_status(403), HasSubstr("--egress-resolve")));
  EXPECT_THAT(get("http://127.0.0.1" + port), has_status(403));
  end();
  EXPECT_EQ(origin.connections(), 0);

  gateway.reset();
  options.egress.resolve = {"127.0.0.1=127.0.0.1"};
  begin();
  EXPECT_THAT(get("http://127.0.0.1" + port), has_status(200));
}

TEST_F(Requests, AmbiguousFramingNeverReachesTheServer) {
  const std::string start = "POST http://" + allow(origin) + "/ HTTP/1.";
  begin();
  for (const char* rest :
       {"1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        "1\r\nTransfer-Encoding: gzip\r\nContent-Length: 1\r\n\r\nx",
        "1\r\nContent-Length: 1\r\nContent-Length: 1\r\n\r\nx", "1\r\nContent-Length: +1\r\n\r\nx",
        "1\r\nContent-Length : 1\r\n\r\nx", "0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        "1\r\nA: b\r\n c\r\n\r\n", "1\nA: b\n\n", "1\r\nA: b\rC: d\r\n\r\n",
        "1\r\nHost: a\r\nHost: b\r\n\r\n", "1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n"}) {
    EXPECT_THAT(ask(start + rest), has_status(400)) << rest;
  }
  EXPECT_THAT(ask(start + "1\r\nA: " + std::string(proxy::kMaxHeaderBytes, 'x') + "\r\n\r\n"),
              has_status(431));
  EXPECT_THAT(origin.requests(), IsEmpty());
  EXPECT_THAT(ask(start + "1\r\n\r\n"), has_status(200));
}

TEST_F(Requests, TheServerGetsARewrittenRequest) {
  const std::string where = allow(origin);
  begin();
  ask("POST http://API.Test.:" + std::to_string(origin.port()) +
      "/ HTTP/1.1\r\nProxy-Authorization: x\r\nConnection: Hop\r\nHop: 1\r\nKept: 2\r\nUpgrade: h2c\r\n"
      "Transfer-Encoding: CHUNKED\r\n\r\n002;ext=1\r\nab\r\n0\r\nHost: other.test\r\n\r\n");
  EXPECT_THAT(origin.requests(),
              ElementsAre("POST / HTTP/1.1\r\nHost: " + where +
                          "\r\nKept: 2\r\nTransfer-Encoding: chunked\r\nConnection: keep-alive"
                          "\r\n\r\n2\r\nab\r\n0\r\n\r\n"));
}

TEST_F(Requests, EveryRequestOnAConnectionIsChecked) {
  const std::string where = allow(origin);
  const std::string other = locate(origin, "other.test");
  begin();
  Wire wire = dial_proxy();
  wire.send("GET http://" + where + "/1 HTTP/1.1\r\n\r\nGET http://" + where +
            "/2 HTTP/1.1\r\n\r\nGET http://" + other + "/3 HTTP/1.1\r\n\r\n");
  for (const int status : {200, 200, 403}) EXPECT_THAT(wire.read_message(), has_status(status));
  EXPECT_EQ(origin.requests().size(), 2);
}

TEST_F(Requests, ConnectionsToTheServerAreReused) {
  const std::string where = allow(origin);
  begin();
  for (int count = 0; count < 5; ++count)
    EXPECT_THAT(ask("GET http://" + where + "/ HTTP/1.0\r\n\r\n"), EndsWith("hello"));
  EXPECT_EQ(origin.connections(), 1);
}

TEST_F(Requests, OnlyASafeRequestIsRepeatedWhenAReusedConnectionDies) {
  const Server forgetful([](Wire& wire) {
    wire.read_message();
    wire.send(ok_response("hello"));
    wire.read_message();
  });
  const std::string where = allow(forgetful);
  begin();
  EXPECT_THAT(get("http://" + where), has_status(200));
  EXPECT_THAT(get("http://" + where), has_status(200));
  EXPECT_THAT(ask("POST http://" + where + "/ HTTP/1.1\r\n\r\n"), has_status(502));
  EXPECT_EQ(forgetful.connections(), 2);
}

TEST_F(Requests, EachPieceIsPassedOnAsItComes) {
  std::latch seen(1);
  const Server streaming([&](Wire& wire) {
    wire.read_message();
    wire.send("HTTP/1.1 200 OK\r\n\r\nfirst");
    seen.wait();
    wire.send("second");
  });
  const std::string where = allow(streaming);
  begin();
  Wire wire = dial_proxy();
  wire.send("GET http://" + where + "/ HTTP/1.1\r\n\r\n");
  EXPECT_THAT(wire.read_until("first\r\n"), EndsWith("5\r\nfirst\r\n"));
  seen.count_down();
  EXPECT_EQ(wire.read_until("0\r\n\r\n"), "6\r\nsecond\r\n0\r\n\r\n");
}

TEST_F(Requests, LargeBodiesPassBothWaysToAHalfClosedClient) {
  const Server echo(
      [](const std::string& request) { return ok_response(request.substr(request.find("\r\n\r\n") + 4)); },
      nullptr, "");
  const std::string where = allow(echo);
  const std::string body = base::random_bytes(8 << 20);
  begin();
  Wire wire = dial_proxy();
  wire.send("PUT http://" + where + "/ HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 8388608\r\n\r\n");
  EXPECT_THAT(wire.read_message(), has_status(100));
  wire.send(body);
  wire.finish_sending();
  EXPECT_TRUE(wire.read_message().ends_with(body));
}

TEST_F(Requests, AnAnswerBeforeTheBodyHasEndedArrives) {
  const Server impatient([](Wire& wire) {
    wire.read_until("\r\n\r\n");
    wire.send("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n");
  });
  const std::string where = allow(impatient);
  begin();
  EXPECT_THAT(ask("PUT http://" + where + "/ HTTP/1.1\r\nContent-Length: 999999\r\n\r\nstart"),
              has_status(413));
}

TEST_F(Requests, AHeadResponseKeepsItsLengthAndHasNoBody) {
  const Server heads([](const std::string&) { return "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"; },
                     nullptr, "");
  const std::string request = "HEAD http://" + allow(heads) + "/ HTTP/1.1\r\n\r\n";
  begin();
  Wire wire = dial_proxy();
  wire.send(request + request);
  for (int count = 0; count < 2; ++count) {
    EXPECT_THAT(wire.read_until("\r\n\r\n"), AllOf(has_status(200), HasSubstr("Content-Length: 9")));
  }
}

TEST_F(Requests, ABodyThatTheServerCutsShortIsNotCompleted) {
  const Server dying([](Wire& wire) {
    wire.read_message();
    wire.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n");
  });
  const std::string where = allow(dying);
  begin();
  EXPECT_THAT(get("http://" + where), EndsWith("part\r\n"));
  EXPECT_THAT(columns(end(), {"reason"}), ElementsAre(HasSubstr("middle of a body")));
}

TEST_F(Requests, MethodAndPathRulesApply) {
  const std::string where = locate(origin);
  options.egress.allow = {"GET " + where + "/open"};
  begin();
  EXPECT_THAT(get("http://" + where + "/open/a"), has_status(200));
  EXPECT_THAT(get("http://" + where + "/open/%2e%2e/closed"), has_status(403));
  EXPECT_THAT(get("http://" + where + "/open/a", "X-HTTP-Method-Override: PUT\r\n"), has_status(403));
  EXPECT_THAT(ask("PUT http://" + where + "/open/a HTTP/1.1\r\n\r\n"), has_status(403));
  EXPECT_EQ(origin.requests().size(), 1);
}

TEST_F(Requests, AWebSocketIsRelayedAndLogged) {
  const Server sockets([](Wire& wire) {
    if (wire.read_message().find("Upgrade: websocket") == std::string::npos) return;
    wire.send("HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\nhi");
    wire.send(wire.read_to_end());
  });
  const std::string where = allow(sockets);
  begin();
  Wire wire = enter(where);
  wire.send("GET /ws HTTP/1.1\r\nConnection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\n\r\n");
  EXPECT_THAT(wire.read_message(), has_status(101));
  wire.send("ping");
  wire.finish_sending();
  EXPECT_EQ(wire.read_to_end(), "hiping");
  const auto records = end();
  EXPECT_THAT(columns(records, {"kind", "status", "bytes_down"}), ElementsAre("websocket 101 6"));
  // The head counts as well as what followed it.
  EXPECT_GT(records.at(0)["bytes_up"], std::string_view("GET /ws HTTP/1.1\r\n\r\nping").size());
}

TEST_F(Requests, AServerCannotSwitchProtocolsUnasked) {
  const Server rogue(
      [](const std::string&) {
        return "HTTP/1.1 101 X\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n";
      },
      nullptr, "");
  const std::string where = allow(rogue);
  begin();
  EXPECT_THAT(get("http://" + where), has_status(502));
}

TEST_F(Requests, AnIpv6ServerIsReached) {
  const Server six(say_hello, nullptr, "", "::1");
  const std::string where = "[::1]:" + std::to_string(six.port());
  options.egress.allow = {where};
  options.egress.resolve = {"[::1]=::1"};
  begin();
  EXPECT_THAT(get("http://" + where), EndsWith("hello"));
}

}  // namespace
}  // namespace bulkhead::test
