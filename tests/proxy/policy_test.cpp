#include <gmock/gmock.h>

#include "policy/halt.h"
#include "policy/net/egress_policy.h"

namespace bulkhead::policy {
namespace {

std::string canonical(std::string_view text) {
  const auto host = Host::parse(text);
  return host ? host->text() : "refused";
}

std::optional<Route> route_to(const EgressPlan& plan, std::string_view endpoint) {
  const auto verdict = EgressPolicy(plan, Grant::agent).route(Endpoint::parse(endpoint, kHttpsPort).value());
  if (const auto* route = std::get_if<Route>(&verdict)) return *route;
  return std::nullopt;
}

TEST(HostNames, HaveOneSpelling) {
  EXPECT_EQ(canonical("API.Example.COM."), "api.example.com");
  EXPECT_EQ(canonical("Bücher.example"), "xn--bcher-kva.example");
  EXPECT_EQ(canonical("faß.example"), "xn--fa-hia.example");
  EXPECT_EQ(canonical("ａ。example"), "a.example");
  EXPECT_EQ(canonical("[2001:DB8:0::1]"), "[2001:db8::1]");
  EXPECT_EQ(canonical("[::ffff:10.0.0.1]"), "10.0.0.1");
}

TEST(HostNames, ThatParsersDisagreeAboutAreRefused) {
  for (const std::string& text : base::Strings{"",
                                               ".",
                                               "a..b",
                                               "a.b..",
                                               ".a",
                                               "a b",
                                               "a/b",
                                               "a@b",
                                               "a%2eb",
                                               "a\\b",
                                               "*.a",
                                               "-a",
                                               "a：80",
                                               "2130706433",
                                               "0x7f.1",
                                               "127.1",
                                               "010.0.0.1",
                                               "1.2.3.4.5",
                                               "a.0x",
                                               "::1",
                                               "[1.2.3.4]",
                                               "[fe80::1%lo]",
                                               "\xff.a",
                                               std::string("a\0.b", 4),
                                               std::string("[::1\0]", 6),
                                               std::string(64, 'a') + ".b"}) {
    EXPECT_EQ(canonical(text), "refused") << text;
  }
}

TEST(Urls, AreSplitAtTheAuthority) {
  const Url url = Url::parse("HTTPS://user:p@ss@Example.com?q=@other.test").value();
  EXPECT_EQ(url.userinfo, "user:p@ss");
  EXPECT_EQ(url.text(), "https://example.com/?q=@other.test");
  for (const char* text :
       {"ftp://a.test", "http://a.test:0", "http://a.test:65536", "http://a.test:+80", "http:///a"}) {
    EXPECT_FALSE(Url::parse(text)) << text;
  }
}

TEST(Addresses, OnlyOrdinaryOnesArePublic) {
  for (const char* text : {"0.0.0.0",
                           "10.1.2.3",
                           "100.64.0.1",
                           "127.9.9.9",
                           "169.254.1.1",
                           "172.31.255.255",
                           "192.168.0.1",
                           "198.19.0.1",
                           "224.0.0.1",
                           "255.255.255.255",
                           "::",
                           "::1",
                           "::10.0.0.1",
                           "::ffff:127.0.0.1",
                           "64:ff9b::10.0.0.1",
                           "2002:a00:1::",
                           "2001::1",
                           "fc00::1",
                           "fe80::1",
                           "ff02::1"}) {
    EXPECT_FALSE(Address::parse(text).value().is_public()) << text;
  }
  for (const char* text :
       {"11.0.0.1", "100.128.0.1", "172.32.0.1", "223.255.255.254", "64:ff9b::11.0.0.1", "2a00::1"}) {
    EXPECT_TRUE(Address::parse(text).value().is_public()) << text;
  }
}

TEST(Routes, VetAddressesUnlessTheOperatorChoseThem) {
  const EgressPlan plan{{.allow = {"a.test", "b.test"}, .resolve = {"b.test=10.0.0.1"}}};
  const Address inside = *Address::parse("10.0.0.1");
  const Address outside = *Address::parse("11.0.0.1");
  EXPECT_FALSE(route_to(plan, "a.test")->vet(outside, {}));
  EXPECT_TRUE(route_to(plan, "a.test")->vet(outside, std::array{outside}));
  EXPECT_EQ(route_to(plan, "a.test")->vet(inside, {})->remedy, "--egress-resolve a.test=10.0.0.1");
  EXPECT_FALSE(route_to(plan, "b.test")->vet(inside, {}));
}

TEST(Rules, AWildcardCoversSubdomainsAlone) {
  const EgressPlan plan{{.allow = {"*.example.com"}}};
  for (const char* host : {"a.example.com", "a.b.example.com"}) EXPECT_TRUE(route_to(plan, host)) << host;
  for (const char* host : {"example.com", "aexample.com", "a.example.com.test", "a.example.com:80"}) {
    EXPECT_FALSE(route_to(plan, host)) << host;
  }
}

TEST(Rules, ThatAreTooWideOrUnclearAreRefused) {
  for (const char* text :
       {"*", "*.com", "*.co.uk", "*.github.io", "*.s3.amazonaws.com", "*.compute.amazonaws.com",
        "a.*.example.com", "*.10.0.0.1", "10.0.0.0/8", "https://example.com", "get example.com",
        "a.test b.test", "a.test,b.test", "example.com/a/../b", "example.com/*.tgz", ""}) {
    EXPECT_THROW(Rule::parse(text), UsageError) << text;
  }
  EXPECT_NO_THROW(Rule::parse("GET, HEAD *.example.co.uk:8443/a/*"));
  EXPECT_THROW(Rule::parse_tunnel("example.com"), UsageError);
}

TEST(Rules, APathPrefixCannotBeLeft) {
  const Rule rule = Rule::parse("example.com/org/repo/");
  for (const char* path : {"/org/repo", "/org/repo/", "/org/repo/@scope%2fname", "/org/repo/.github/a..b"}) {
    EXPECT_TRUE(rule.admits({"POST", path})) << path;
  }
  for (const char* path :
       {"/org/repository", "/org", "//org/repo", "/org/repo/..", "/org/repo/../x", "/org/repo/%2E./x",
        "/org/repo/a%2f..%2f..%2fx", "/org/repo/%252e%252e/x", "/org/repo/..;a/x", "/org/repo/..\\x",
        "/org/repo/..%20/x", "/org/repo/..%00/x", "/org/repo/%c0%ae%c0%ae/x", "/org/repo/%u002e%u002e/x"}) {
    EXPECT_FALSE(rule.admits({"GET", path})) << path;
  }
}

TEST(Rules, DownloadsCarryNoBody) {
  const Rule rule = Rule::parse("GET,HEAD example.com");
  EXPECT_TRUE(rule.admits({"GET", "/"}));
  EXPECT_FALSE(rule.admits({"PUT", "/"}));
  EXPECT_FALSE(rule.admits({.method = "GET", .path = "/", .has_body = true}));
  EXPECT_FALSE(rule.admits({.method = "GET", .path = "/", .hides_method = true}));
}

TEST(Plans, AMalformedProxyUrlIsNotRepeated) {
  EXPECT_THAT([] { check_egress_plan({{.upstream_proxy = "socks5://user:canary@proxy.test"}}); },
              testing::ThrowsMessage<UsageError>(testing::Not(testing::HasSubstr("canary"))));
}

}  // namespace
}  // namespace bulkhead::policy
