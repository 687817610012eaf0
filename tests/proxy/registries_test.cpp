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
    EXPECT_THAT(base::Json({found.rules, found.mirrors, found.env, found.home_files}).dump(),
                Not(HasSubstr("canary")));
    EXPECT_THAT(found.rules, testing::Each(StartsWith("GET,HEAD ")));
    return found;
  }

  base::TempDir home;
};

TEST_F(Presets, WithoutSettingsNameThePublicRegistries) {
  EXPECT_THAT(expand("crates").rules, ElementsAre("GET,HEAD index.crates.io", "GET,HEAD static.crates.io"));
  EXPECT_THAT(expand("go").rules, Contains("GET,HEAD sum.golang.org"));
  EXPECT_THAT(expand("maven").rules, Contains("GET,HEAD repo.maven.apache.org"));
  EXPECT_THAT(expand("maven").mirrors, IsEmpty());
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
  EXPECT_THAT(found.mirrors, testing::UnorderedElementsAre("npm.test:443", "acme.test:4873"));
  EXPECT_EQ(found.env.at("npm_config_registry"), "https://npm.test/all/");
  EXPECT_THAT(found.home_files.at(".npmrc"), HasSubstr("@acme:registry=http://acme.test:4873/"));
}

TEST_F(Presets, PipFollowsItsFileHoweverItWasSaved) {
  save(".config/pip/pip.conf",
       "\xef\xbb\xbf[global]\r\n\r\n; a comment\r\nindex_url = https://me:canary@py.test/simple\r\n"
       "extra-index-url =\r\n  http://one.test/simple\r\n  https://two.test/simple\r\n");
  const auto found = expand("PyPI");
  EXPECT_THAT(found.mirrors, ElementsAre("py.test:443", "one.test:80", "two.test:443"));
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

TEST_F(Presets, AMirrorMayBePrivateButTakesNoUploads) {
  const Server mirror(say_hello, nullptr, "");
  const std::string url = "http://127.0.0.1:" + std::to_string(mirror.port());
  save(".config/go/env", "GOPROXY=" + url);
  options.egress.setup_allow = {"go"};
  begin(Grant::setup);
  EXPECT_THAT(get(url + "/module"), has_status(200));
  EXPECT_THAT(ask("PUT " + url + "/module HTTP/1.1\r\n\r\n"), has_status(403));
  EXPECT_THAT(get(url + "/module", "Content-Length: 1\r\n"), has_status(403));
  end();
  begin(Grant::agent);
  EXPECT_THAT(get(url + "/module"), has_status(403));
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
