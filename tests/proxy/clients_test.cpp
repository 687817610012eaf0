// Real programs in a real zone. Those that are not installed are skipped.

#include "tests/proxy/fixture.h"

namespace bulkhead::test {
namespace {

constexpr const char* kWithoutProxy = "unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy; ";

struct Client {
  std::string program;
  std::string script;  // prints the answer from $URL
};

std::ostream& operator<<(std::ostream& stream, const Client& client) {
  return stream << client.program;
}

class InAZone : public ProxyTest {
 protected:
  std::string run(const std::string& script) {
    if (!gateway) gateway.emplace(options, runner::HostTerms());
    std::string output;
    step = {.zone = policy::Zone::agent,
            .argv = {"sh", "-c", "exec 2>&1; " + script},
            .output = [&](zones::Stream, std::string_view text) { output += text; }};
    gateway->connect(step, Grant::agent, 1);
    runtime->run(step);
    end();
    return output;
  }

  std::unique_ptr<zones::Runtime> runtime = zones::make_runtime({});
};

class Clients : public InAZone, public testing::WithParamInterface<Client> {};

TEST_P(Clients, WorkWithAndWithoutTheProxyVariables) {
  if (!base::find_program(GetParam().program)) GTEST_SKIP() << GetParam() << " is not installed";
  const std::string answer = std::string(40, 'a') + "\trefs/heads/hello\n";
  const Server origin([&](const std::string&) { return ok_response(answer); }, authority(), "api.test");
  const std::string script = "export URL=https://" + allow(origin) + "/; " + GetParam().script;
  EXPECT_THAT(run(script), HasSubstr(answer));
  EXPECT_THAT(run(kWithoutProxy + script), HasSubstr(answer));
  EXPECT_THAT(columns(log(), {"decision", "host", "status"}), testing::Each("allow api.test 200"));
}

INSTANTIATE_TEST_SUITE_P(
    Installed, Clients,
    testing::Values(
        Client{"curl", "curl -sS $URL"}, Client{"wget", "wget -O- $URL"}, Client{"git", "git ls-remote $URL"},
        Client{"python3",
               "python3 -c 'import os, ssl, urllib.request as u; c = ssl.create_default_context(); "
               "c.verify_flags |= ssl.VERIFY_X509_STRICT; "
               "print(u.urlopen(os.environ[\"URL\"], context=c).read().decode())'"},
        Client{"node", "node -e 'fetch(process.env.URL).then(r => r.text()).then(console.log)'"},
        Client{"javac",
               "echo 'class A { public static void main(String[] a) throws Exception { "
               "new java.net.URI(a[0]).toURL().openStream().transferTo(System.out); } }' >A.java; "
               "java A.java $URL"}),
    testing::PrintToStringParamName());

TEST_F(InAZone, SshReachesItsTunnel) {
  if (!base::find_program("ssh")) GTEST_SKIP() << "ssh is not installed";
  const Server server([](Wire& wire) {
    wire.send("SSH-2.0-Scripted\r\n");
    wire.read_until("\n");
  });
  options.egress.tunnel = {locate(server, "forge.test")};
  EXPECT_THAT(run("ssh -v -p " + std::to_string(server.port()) + " forge.test"),
              HasSubstr("software version Scripted"));
  EXPECT_THAT(columns(log(), {"decision", "kind"}), ElementsAre("allow tunnel"));
}

}  // namespace
}  // namespace bulkhead::test
