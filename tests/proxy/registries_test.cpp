#include "runner/egress/registries.h"

#include "policy/halt.h"
#include "runner/egress/trust.h"
#include "tests/proxy/fixture.h"

namespace bulkhead::test {
namespace {

using testing::Contains;

std::string redirect_to(const std::string& url) {
  return "HTTP/1.1 302 Found\r\nContent-Length: 0\r\nLocation: " + url + "\r\n\r\n";
}

const std::string kNotFound = "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n";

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

TEST_F(Presets, ARedirectReachesAPrivateAddressOnlyWhereARuleAdmitsIt) {
  const Server cdn(say_hello, nullptr, "");
  const std::string where = locate(cdn, "cdn.test");
  const Server mirror(
      [&](const std::string& request) {
        if (request.starts_with("GET /inward/"))
          return redirect_to("http://127.0.0.1:" + std::to_string(cdn.port()));
        return redirect_to("http://" + where + (request.starts_with("GET /astray/") ? "/admin" : "/f?sig=1"));
      },
      nullptr, "");
  const std::string url = use_as_mirror(mirror);
  options.egress.setup_allow.push_back("GET " + where + "/f");
  begin(Grant::setup);
  EXPECT_THAT(get(url + "/a.test/@v/v1.0.0.zip"), EndsWith("hello"));
  // That has left an idle connection to the same server.
  EXPECT_THAT(get(url + "/astray/@v/v1.0.0.zip"),
              testing::AllOf(has_status(403), HasSubstr("--setup-allow")));
  EXPECT_THAT(get(url + "/inward/@v/v1.0.0.zip"), has_status(403));
  EXPECT_THAT(cdn.requests(),
              ElementsAre(testing::AllOf(StartsWith("GET /f?sig=1 "), Not(HasSubstr("Basic")))));
}

TEST_F(Presets, ARedirectToAPublicAddressNeedsNoRuleUnlessTheHostListsThem) {
  policy::EgressPlan plan;
  plan.registries.setup = {{policy::Registry::Layout::go, "https://a.test/", "https://a.test/", true}};
  const auto hop = [&](const char* url) {
    const policy::EgressPolicy rules(plan, Grant::setup);
    const auto from = rules.route(policy::Url::parse("https://a.test/")->endpoint);
    return rules.route_redirect(std::get<policy::Route>(from), *policy::Url::parse(url));
  };
  const auto to_cdn = std::get<policy::Route>(hop("https://cdn.test/f"));
  EXPECT_FALSE(to_cdn.vet(*policy::Address::parse("8.8.8.8"), {}));
  EXPECT_TRUE(to_cdn.vet(*policy::Address::parse("10.0.0.1"), {}));
  plan.registries.redirect_anywhere = false;
  EXPECT_TRUE(std::holds_alternative<policy::Denial>(hop("https://cdn.test/f")));
  EXPECT_TRUE(std::get<policy::Route>(hop("https://a.test/f")).may_be_private());
}

TEST_F(Presets, ARedirectToAnUnknownNameIsNotLeftToTheOperatorsProxy) {
  const Server parent(say_hello, nullptr, "");
  const Server mirror(
      [](const std::string& request) {
        return redirect_to(request.starts_with("GET /a.test/") ? "http://inner.test/" : "http://cdn.test/");
      },
      nullptr, "");
  const std::string url = use_as_mirror(mirror);
  options.egress.setup_allow.emplace_back("cdn.test:80");
  options.egress.upstream_proxy = "http://127.0.0.1:" + std::to_string(parent.port());
  begin(Grant::setup);
  EXPECT_THAT(get(url + "/a.test/@v/list"), has_status(403));
  EXPECT_THAT(get(url + "/b.test/@v/list"), EndsWith("hello"));
  EXPECT_THAT(parent.requests(), ElementsAre(StartsWith("GET http://cdn.test/ ")));
}

TEST_F(Presets, AMirrorMayPointToTheRegistryThatItStandsFor) {
  const Server origin(say_hello, nullptr, "");
  const std::string where = locate(origin, "gems.test");
  const Server mirror([&](const std::string&) { return redirect_to("http://" + where + "/info/a"); }, nullptr,
                      "");
  const std::string url = "http://127.0.0.1:" + std::to_string(mirror.port());
  save(".bundle/config", "BUNDLE_MIRROR__HTTP://" + where + "/: " + url + "\n");
  options.egress.setup_allow = {"bundler", where};
  begin(Grant::setup);
  EXPECT_THAT(get(url + "/info/a"), EndsWith("hello"));
  EXPECT_EQ(mirror.requests().size(), 1U);
}

TEST_F(Presets, ACrateComesOnlyFromWhereItsIndexSays) {
  std::string url;
  const Server forge(
      [&](const std::string& request) {
        return ok_response(request.starts_with("GET /index/config.json ") ? R"({"dl":")" + url + R"(/dl"})"
                                                                          : "hello");
      },
      nullptr, "");
  url = "http://127.0.0.1:" + std::to_string(forge.port());
  save(".cargo/config.toml",
       "[registries.ours]\nindex = 'sparse+" + url + "/index/'\ntoken = 'made-up-token'\n");
  options.egress.setup_allow = {"cargo"};
  begin(Grant::setup);
  EXPECT_THAT(get(url + "/api/v4/projects/42/secure_files/7/download"), has_status(403));
  EXPECT_THAT(get(url + "/other/a-1.0.0.crate"), has_status(403));
  EXPECT_THAT(get(url + "/dl/a/1.0.0/download"), EndsWith("hello"));
  EXPECT_THAT(forge.requests(), ElementsAre(StartsWith("GET /index/config.json "), StartsWith("GET /dl/a/")));
}

TEST_F(Presets, AnAgentGetsOnlyTheGoModulesThatAProxyAlreadyHas) {
  const Server mirror(
      [](const std::string& request) {
        return request.starts_with("GET /new.test/") ? kNotFound : ok_response("hello");
      },
      nullptr, "");
  const std::string lookup = use_as_mirror(mirror) + "/sumdb/sum.test/lookup/";
  begin(Grant::agent);
  EXPECT_THAT(get(lookup + "new.test/data@v1.0.0"), has_status(403));
  EXPECT_THAT(get(lookup + "a.test/b@v1.0.0"), EndsWith("hello"));
  end();
  EXPECT_THAT(mirror.requests(),
              ElementsAre(StartsWith("GET /new.test/data/@v/v1.0.0.mod "),
                          StartsWith("GET /a.test/b/@v/v1.0.0.mod "), HasSubstr("lookup/a.test")));
  EXPECT_THAT(mirror.requests(), testing::Each(HasSubstr("Disable-Module-Fetch: true")));
  begin(Grant::setup);
  EXPECT_THAT(get(lookup + "new.test/data@v1.0.0"), EndsWith("hello"));
  EXPECT_THAT(mirror.requests().back(), Not(HasSubstr("Disable-Module-Fetch")));
}

TEST_F(Presets, CanBeKeptFromTheAgent) {
  const Server mirror(say_hello, nullptr, "");
  const std::string list = use_as_mirror(mirror) + "/a.test/@v/list";
  options.egress.presets_for_setup_only = true;
  for (const Grant grant : {Grant::agent, Grant::setup}) {
    begin(grant);
    EXPECT_THAT(get(list), has_status(grant == Grant::setup ? 200 : 403));
    end();
  }
}

TEST_F(Presets, ATokenInAPathStaysOutside) {
  const std::string token = "canary7Qx2Lm9Zt4";
  const Server mirror([](const std::string& request) { return ok_response(request); }, nullptr, "");
  const std::string host = "http://127.0.0.1:" + std::to_string(mirror.port());
  save(".config/go/env", "GOPROXY=" + host + "/" + token + "/go");
  const std::string url = expand("go").env.at("GOPROXY");
  EXPECT_EQ(url, host + "/" + std::string(token.size(), '*') + "/go/");
  options.egress.setup_allow = {"go"};
  begin(Grant::setup);
  for (const std::string& base : {url, host + "/" + token + "/go/"})
    EXPECT_THAT(get(base + "a.test/@v/list"), testing::AllOf(has_status(200), Not(HasSubstr("canary"))));
  EXPECT_THAT(get(url + "../account"), has_status(403));
  EXPECT_THAT(base::Json(end()).dump(), Not(HasSubstr("canary")));
  EXPECT_THAT(mirror.requests(), testing::Each(StartsWith("GET /" + token + "/go/a.test/")));
}

TEST_F(Presets, AVariablesTokenIsHiddenAndANameIsNot) {
  ::setenv("FEED_TOKEN", "canary-word", 1);
  save(".m2/settings.xml",
       "<settings><mirrors><mirror><mirrorOf>*</mirrorOf>"
       "<url>https://java.test/${env.FEED_TOKEN}/OurMavenReleases2</url></mirror></mirrors></settings>");
  EXPECT_THAT(expand("maven").home_files.at(".m2/settings.xml"),
              HasSubstr("/***********/OurMavenReleases2/"));
  ::unsetenv("FEED_TOKEN");
}

TEST_F(Presets, ATokenAsTheUsersNameIsMaskedInResponsesAndHops) {
  const std::string token = "canary-as-a-long-name";
  const Server mirror(
      [&](const std::string& request) {
        return request.starts_with("GET /a.test/") ? redirect_to("/f/" + token) : ok_response(token);
      },
      nullptr, "");
  const std::string where = "127.0.0.1:" + std::to_string(mirror.port());
  save(".config/go/env", "GOPROXY=http://" + token + ":x-oauth-basic@" + where);
  options.egress.setup_allow = {"go"};
  begin(Grant::setup);
  EXPECT_THAT(get("http://" + where + "/a.test/@v/list"), EndsWith("****"));
  EXPECT_THAT(base::Json(end()).dump(), testing::AllOf(HasSubstr("/f/****"), Not(HasSubstr("canary"))));
}

TEST_F(Presets, MavenPassesOverABucket) {
  save(".m2/settings.xml",
       "<settings><profiles><profile><activation><activeByDefault>true</activeByDefault></"
       "activation><repositories>"
       "<repository><url>s3://bucket/m2</url></repository><repository><url>https://java.test/m2</url></"
       "repository>"
       "</repositories></profile></profiles></settings>");
  EXPECT_THAT(expand("maven").rules, Contains("GET,HEAD java.test:443"));
}

TEST_F(Presets, BundlersLoginForAForgeIsNoRegistrys) {
  save(".bundle/config", "BUNDLE_GIT__CORP__TEST: me:canary\nBUNDLE_GEMS__CORP__TEST: me:canary\n");
  EXPECT_THAT(logins(expand("bundler")), ElementsAre(StartsWith("https://gems.corp.test/ ")));
}

TEST(RegistryLayouts, AdmitNoArchiveOfAnotherTenantOrOfTheForge) {
  using enum policy::Registry::Layout;
  const std::vector<std::tuple<policy::Registry::Layout, std::string, const char*, const char*>> cases{
      {npm, "/me/", "/me/b/-/b-1.0.0.tgz", "/other/b/-/b-1.0.0.tgz"},
      {npm, "/me/", "/download/@a/b/1.0.0/ff", "/other/download/@a/b/1.0.0/ff"},
      {npm, "/api/v4/packages/npm/", "/api/v4/projects/1/packages/npm/@a/b/-/@a/b-1.0.0.tgz",
       "/o/r/raw/b/-/b-1.0.0.tgz"},
      {npm, "/api/v4/projects/1/packages/npm/", "/api/v4/projects/1/packages/npm/b/-/b-1.0.0.tgz",
       "/api/v4/projects/2/packages/npm/b/-/b-1.0.0.tgz"},
      {pypi, "/simple/", "/packages/ab/b-1.tar.gz", "/o/b/archive/b-1.tar.gz"},
      {pypi, "/api/v4/projects/1/packages/pypi/simple/", "/api/v4/projects/1/packages/pypi/files/ff/b-1.zip",
       "/api/v4/projects/1/packages/generic/b/1/b-1.zip"},
      {pypi, "/me/dev/+simple/", "/root/pypi/+f/ab/cd/b-1.zip", "/root/pypi/b-1.zip"},
      {pypi, "/me/_packaging/f/pypi/simple/", "/me/p/_packaging/1/pypi/download/b/1/b-1.zip",
       "/other/_packaging/1/pypi/download/b/1/b-1.zip"},
      {gems_in_any_folder, "/", "/repository/gems/info/a", "/o/r.git/info/refs"},
      {gems_in_any_folder, "/", "/me/versions", "/o/r/info/refs"},
      {gems_in_any_folder, "/", "/artifactory/api/gems/ours/versions", "/o/r/raw/main/versions"}};
  for (const auto& [layout, folder, admitted, refused] : cases) {
    const policy::RegistryRule rule({layout, "https://a.test" + folder, "https://a.test" + folder, true});
    EXPECT_TRUE(rule.admit(admitted)) << admitted;
    EXPECT_FALSE(rule.admit(refused)) << refused;
  }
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
      {Layout::npm, "/r/y/@a/b/-/@a/b-1.0.0.tgz", "/r/x/b/-/data.tgz"},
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
