#include "runner/egress/registries.h"

#include "policy/halt.h"
#include "runner/egress/trust.h"
#include "tests/proxy/fixture.h"

namespace bulkhead::test {
namespace {

using testing::Contains;

class Presets : public ProxyTest {
 protected:
  Presets() { ::setenv("HOME", home.path().c_str(), 1); }
  ~Presets() override { ::setenv("HOME", "/nonexistent", 1); }

  void save(const base::Path& file, const std::string& text) const {
    base::make_private_dirs((home.path() / file).parent_path());
    base::write_file(home.path() / file, text);
  }

  // Also checks that no credential is left in it.
  static runner::Registries expand(const std::string& preset) {
    runner::Registries found = runner::find_registries({.setup_allow = {preset}});
    EXPECT_THAT(base::Json({found.rules, found.env, found.home_files}).dump(), Not(HasSubstr("canary")));
    EXPECT_THAT(found.rules, testing::Each(StartsWith("GET,HEAD ")));
    return found;
  }

  static base::Strings logins(const runner::Registries& found) {
    base::Strings texts;
    for (const auto& login : found.logins) texts.push_back(login.source + " " + login.value);
    return texts;
  }

  // Makes the server the user's Go proxy, and returns its URL.
  std::string use_as_mirror(const Server& server) {
    const std::string where = "127.0.0.1:" + std::to_string(server.port());
    save(".config/go/env", "GOPROXY=http://me:canary@" + where);
    options.egress.setup_allow = {"go"};
    return "http://" + where;
  }

  base::TempDir home;
};

TEST_F(Presets, WithoutSettingsNameThePublicRegistries) {
  EXPECT_THAT(expand("crates").rules,
              ElementsAre("GET,HEAD index.crates.io:443", "GET,HEAD static.crates.io:443"));
  EXPECT_THAT(expand("go").rules, Contains("GET,HEAD sum.golang.org:443"));
  EXPECT_THAT(expand("maven").rules, Contains("GET,HEAD repo.maven.apache.org:443"));
  EXPECT_THAT(expand("gradle").rules, Contains("GET,HEAD plugins.gradle.org:443"));
  EXPECT_THAT(expand("bundler").rules, Contains("GET,HEAD rubygems.org:443"));
  EXPECT_THROW(expand("mavn"), policy::UsageError);
}

TEST_F(Presets, NpmAsksTheUsersClientAndIgnoresTheRepository) {
  if (!base::find_program("npm")) GTEST_SKIP() << "npm is not installed";
  save(".npmrc",
       "registry=https://me:canary@npm.test/all/\n@acme:registry=http://acme.test:4873\n"
       "//npm.test/:_authToken=canary\n");
  save("repo/package.json", "{}");
  save("repo/.npmrc", "registry=https://canary.test/\n");
  const base::Path before = std::filesystem::current_path();
  std::filesystem::current_path(home.path() / "repo");
  const auto found = expand("npm");
  std::filesystem::current_path(before);
  EXPECT_THAT(found.rules, ElementsAre("GET,HEAD npm.test:443", "GET,HEAD acme.test:4873"));
  EXPECT_THAT(logins(found), ElementsAre("https://npm.test/all/ Basic bWU6Y2FuYXJ5"));
  EXPECT_EQ(found.env.at("npm_config_registry"), "https://npm.test/all/");
  EXPECT_THAT(found.home_files.at(".npmrc"), HasSubstr("@acme:registry=http://acme.test:4873/"));
}

TEST_F(Presets, PipFollowsItsFileHoweverItWasSaved) {
  save(".config/pip/pip.conf",
       "\xef\xbb\xbf[global]\r\n\r\n; a comment\r\nindex_url = https://me:canary@py.test/simple\r\n"
       "extra-index-url =\r\n  http://one.test/simple\r\n  https://two.test/simple\r\n");
  const auto found = expand("PyPI");
  EXPECT_THAT(found.rules,
              ElementsAre("GET,HEAD one.test:80", "GET,HEAD two.test:443", "GET,HEAD py.test:443"));
  EXPECT_EQ(found.env.at("PIP_INDEX_URL"), "https://py.test/simple");
  EXPECT_EQ(found.env.at("PIP_TRUSTED_HOST"), "one.test");
}

TEST_F(Presets, CargoFollowsAReplacedSource) {
  save(".cargo/config.toml",
       "[source.crates-io]\nreplace-with = 'ours' # why\n[registries.\"ours\"]\n"
       "index = \"sparse+https://rust.test/index/\"\ntoken = \"canary\"\n");
  EXPECT_THAT(expand("crates").home_files.at(".cargo/config.toml"),
              HasSubstr("sparse+https://rust.test/index/"));
}

TEST_F(Presets, GoKeepsItsProxiesInOrder) {
  save(".config/go/env", "GOPROXY=https://me:canary@go.test|backup.test,direct\nGOSUMDB=off\n");
  const auto found = expand("go");
  EXPECT_THAT(found.rules, ElementsAre("GET,HEAD go.test:443", "GET,HEAD backup.test:443"));
  EXPECT_EQ(found.env.at("GOPROXY"), "https://go.test/,https://backup.test/");
}

TEST_F(Presets, MavenKeepsItsMirrorsAndNotItsServers) {
  save(".m2/settings.xml",
       "<settings><servers><server><password>canary</password></server></servers><mirrors>"
       "<!-- <mirror><url>https://canary.test</url></mirror> -->"
       "<mirror><id>ours</id><mirrorOf>*</mirrorOf><url> https://java.test/m2 </url></mirror>"
       "</mirrors></settings>");
  const auto found = expand("maven");
  EXPECT_THAT(found.rules, ElementsAre("GET,HEAD java.test:443"));
  EXPECT_THAT(found.home_files.at(".m2/settings.xml"), HasSubstr("<id>ours</id>"));
}

TEST_F(Presets, AMirrorGetsItsLoginAndNothingButDownloads) {
  const Server mirror([](const std::string& request) { return ok_response(request); }, nullptr, "");
  const std::string list = use_as_mirror(mirror) + "/a.test/@v/list";
  begin(Grant::setup);
  EXPECT_THAT(get(list, "X-Note: marker\r\nAccept: marker\r\n"),
              testing::AllOf(has_status(200), Not(HasSubstr("bWU6Y2FuYXJ5"))));
  EXPECT_THAT(ask("PUT " + list + " HTTP/1.1\r\n\r\n"), has_status(403));
  EXPECT_THAT(get(list, "Content-Length: 1\r\n"), has_status(403));
  EXPECT_THAT(get(list + "?marker"), has_status(403));
  EXPECT_THAT(get(list + "/marker"), has_status(403));
  const auto records = end();
  ASSERT_THAT(mirror.requests(),
              ElementsAre(testing::AllOf(HasSubstr("Basic bWU6Y2FuYXJ5"), Not(HasSubstr("marker")))));
  EXPECT_EQ(records.at(0)["bytes_up"], mirror.requests()[0].size());
}

TEST_F(Presets, SetUpsServeTheAgentAndNoOtherStep) {
  const Server mirror(say_hello, nullptr, "");
  const std::string list = use_as_mirror(mirror) + "/a.test/@v/list";
  for (const Grant grant : {Grant::agent, Grant::hosts}) {
    begin(grant);
    EXPECT_THAT(get(list), has_status(grant == Grant::agent ? 200 : 403));
    end();
  }
}

TEST_F(Presets, TheAllowlistTakesThemToo) {
  const Server mirror(say_hello, nullptr, "");
  const std::string list = use_as_mirror(mirror) + "/a.test/@v/list";
  std::swap(options.egress.allow, options.egress.setup_allow);
  for (const Grant grant : {Grant::agent, Grant::setup}) {
    begin(grant);
    EXPECT_THAT(get(list), has_status(grant == Grant::agent ? 200 : 403));
    end();
  }
}

TEST_F(Presets, TheProxyFollowsARedirectWithoutTheLogin) {
  const Server cdn(say_hello, nullptr, "");
  const std::string port = ":" + std::to_string(cdn.port());
  locate(cdn, "cdn.test");
  const Server mirror(
      [&](const std::string& request) {
        const std::string host = request.find("/inward/") == std::string::npos ? "cdn.test" : "127.0.0.1";
        return "HTTP/1.1 302 Found\r\nContent-Length: 0\r\nLocation: http://" + host + port +
               "/f?sig=1\r\n\r\n";
      },
      nullptr, "");
  const std::string url = use_as_mirror(mirror);
  begin(Grant::setup);
  EXPECT_THAT(get(url + "/a.test/@v/v1.0.0.zip"), EndsWith("hello"));
  EXPECT_THAT(get(url + "/inward/@v/v1.0.0.zip"), has_status(403));
  EXPECT_THAT(get("http://cdn.test" + port + "/f?sig=1"), has_status(403));
  EXPECT_THAT(cdn.requests(),
              ElementsAre(testing::AllOf(StartsWith("GET /f?sig=1 "), Not(HasSubstr("Basic")))));
}

TEST(RegistryLayouts, AdmitDownloadsAndNotTheRestOfTheHost) {
  using Layout = policy::Registry::Layout;
  const auto admits = [](Layout layout, const char* target) {
    return policy::RegistryRule({layout, "https://a.test/r/x/", "https://a.test/r/x/"})
        .admit(target)
        .has_value();
  };
  const std::vector<std::tuple<Layout, const char*, const char*>> admitted_and_refused{
      {Layout::npm, "/r/x/@a%2fb", "/r/x/-/whoami"},
      {Layout::npm, "/r/x/b/1.0.0", "/r/x/../b"},
      {Layout::npm, "/p/1/@a/b/-/@a/b-1.0.0.tgz", "/r/x/b/-/data.tgz"},
      {Layout::pypi, "/r/x/b/", "/r/x/b/data"},
      {Layout::pypi, "/r/f/b-1.0%2Bcpu-py3-none-any.whl", "/o/b/archive/b-1.tar.gz"},
      {Layout::crates, "/r/x/se/rd/serde", "/r/x/da/ta/serde"},
      {Layout::go, "/r/x/a.test/!b/@v/v1.0.0.zip", "/a.test/b/@v/list"},
      {Layout::maven, "/r/x/a/b/1-SNAPSHOT/b-1-2020.jar.sha1", "/r/x/a/b/1/data"},
      {Layout::gems, "/r/x/api/v1/dependencies?gems=a%2Cb", "/r/x/info/a?gems=a"}};
  for (const auto& [layout, admitted, refused] : admitted_and_refused) {
    EXPECT_TRUE(admits(layout, admitted)) << admitted;
    EXPECT_FALSE(admits(layout, refused)) << refused;
  }
}

TEST_F(Presets, SettingsAreNotWrittenThroughALinkInTheZonesHome) {
  const base::TempDir outside;
  std::filesystem::create_directory_symlink(outside.path(), home.path() / ".m2");
  zones::Step setup{.home = home.path()};
  runner::Registries{.home_files = {{".m2/settings.xml", "a"}, {".cargo/config.toml", "b"}}}.configure(setup);
  EXPECT_TRUE(std::filesystem::is_empty(outside.path()));
  EXPECT_EQ(base::read_file(home.path() / ".cargo/config.toml"), "b");
}

TEST(ExtraAuthorities, AreCertificatesAndNothingElse) {
  const base::TempDir folder;
  const base::Path file = folder.path() / "ca.pem";
  const std::string pem = proxy::Authority().certificate_pem();
  std::string saved = "\xef\xbb\xbf";
  for (const auto line : base::lines(pem)) saved.append(line).append("\r\n");
  base::write_file(file, saved + "-----BEGIN PRIVATE KEY-----\ncanary\n-----END PRIVATE KEY-----");
  EXPECT_EQ(runner::read_extra_authorities({file}), pem);
  base::write_file(file, "not PEM");
  EXPECT_THROW(runner::read_extra_authorities({file}), policy::UsageError);
  EXPECT_THROW(runner::read_extra_authorities({folder.path() / "missing"}), policy::UsageError);
}

}  // namespace
}  // namespace bulkhead::test
