#include "zones/view/view.h"

#include <sys/stat.h>

#include <fmt/format.h>

#include "tests/zones/fixture.h"
#include "zones/view/secrets.h"

namespace bulkhead::test {
namespace {

using std::filesystem::create_directories;
using std::filesystem::create_symlink;
using testing::HasSubstr;
using testing::StartsWith;

class HostView : public ZoneTest {
 protected:
  static void put_on_path(const base::Path& folder) {
    ::setenv("PATH", (folder.string() + ":" + base::env("PATH").value_or("")).c_str(), 1);
  }
  static void link(const base::Path& from, const base::Path& target) {
    create_directories(from.parent_path());
    create_symlink(target, from);
  }
  // Whatever a zone can read of the canaries that the test has planted.
  std::string canaries() { return shell("grep -rhs canary " + temp.path().string()).out; }
};

TEST_F(HostView, RustupWorksWithoutCargosToken) {
  put_script(home / ".cargo/bin/rustup", "exec \"$RUSTUP_HOME/toolchains/stable/bin/${0##*/}\"");
  link(home / ".cargo/bin/cargo", "rustup");
  put_script(home / ".rustup/toolchains/stable/bin/cargo",
             "mkdir -p \"${CARGO_HOME:-$HOME/.cargo}\" && echo cargo");
  put(home / ".cargo/credentials.toml", "canary");
  put_on_path(home / ".cargo/bin");
  EXPECT_EQ(shell("cargo").out, "cargo\n");
  EXPECT_EQ(canaries(), "");
  EXPECT_NE(shell("touch " + (home / ".cargo/bin/new").string()).status, 0);
}

TEST_F(HostView, PyenvShimsReachTheirRoot) {
  put_script(home / ".pyenv/shims/python", "exec \"$PYENV_ROOT/versions/$PYENV_VERSION/bin/python\"");
  put_script(home / ".pyenv/versions/3.99/bin/python", "echo 3.99");
  put_on_path(home / ".pyenv/shims");
  ::setenv("PYENV_VERSION", "3.99", 1);
  EXPECT_EQ(shell("python").out, "3.99\n");
}

TEST_F(HostView, NvmBringsItsPackagesButNoRegistryToken) {
  const base::Path prefix = home / ".nvm/versions/node/v99";
  put_script(prefix / "lib/node_modules/npm/bin/npm-cli.js", "echo npm");
  link(prefix / "bin/npm", "../lib/node_modules/npm/bin/npm-cli.js");
  put(prefix / "etc/npmrc", "canary");
  put(prefix / "lib/node_modules/npm/npmrc", "canary");
  put(home / ".npmrc", "canary");
  put_on_path(prefix / "bin");
  EXPECT_EQ(shell("npm").out, "npm\n");
  EXPECT_EQ(canaries(), "");
}

TEST_F(HostView, SdkmanKeepsItsCurrentLink) {
  const base::Path java = home / ".sdkman/candidates/java";
  put_script(java / "99/bin/java", "cat \"$JAVA_HOME/conf/settings\"");
  put(java / "99/conf/settings", "jdk\n");
  put(java / "99/release", "");
  link(java / "current", java / "99");
  put_on_path(java / "current/bin");
  ::setenv("JAVA_HOME", (java / "current").c_str(), 1);
  EXPECT_EQ(shell("java").out, "jdk\n");
}

TEST_F(HostView, CondaComesWithoutItsSettings) {
  put_script(home / "miniconda/bin/conda", "cat \"${0%/bin/*}/ssl/cert\"");
  put(home / "miniconda/ssl/cert", "conda\n");
  put(home / "miniconda/conda-meta/history", "");
  put(home / "miniconda/.condarc", "canary");
  put_on_path(home / "miniconda/bin");
  EXPECT_EQ(shell("conda").out, "conda\n");
  EXPECT_EQ(canaries(), "");
}

TEST_F(HostView, LinksInLocalBinLeadToTheirToolsAndNothingElse) {
  const base::Path share = home / ".local/share";
  put_script(share / "uv/python/cpython/bin/python",
             "cat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/os.py\"");
  put(share / "uv/python/cpython/lib/os.py", "stdlib\n");
  put(share / "uv/tools/ruff/pyvenv.cfg", "");
  link(share / "uv/tools/ruff/bin/python", share / "uv/python/cpython/bin/python");
  put_script(share / "uv/tools/ruff/bin/ruff", (share / "uv/tools/ruff/bin/python").string());
  link(home / ".local/bin/ruff", share / "uv/tools/ruff/bin/ruff");
  link(home / ".local/bin/claude", put_script(share / "claude/versions/9", "echo claude"));
  link(home / ".local/bin/key", put(home / ".ssh/id", "canary", 0755));
  put(share / "keyrings/login", "canary");
  put(share / "notes/diary", "canary");
  put_on_path(home / ".local/bin");
  EXPECT_EQ(shell("ruff; claude; cat \"$(command -v key)\" </dev/null").out, "stdlib\nclaude\n");
  EXPECT_EQ(canaries(), "");
}

TEST_F(HostView, APackagesProgramFindsItsSiblings) {
  const base::Path packages = temp.path() / "agents/node_modules";
  put_script(packages / "@scope/agent/bin/agent", "exec " + (packages / "@scope/agent-linux/run").string());
  put_script(packages / "@scope/agent-linux/run", "echo agent");
  link(packages / ".bin/agent", "../@scope/agent/bin/agent");
  put(temp.path() / "agents/.npmrc", "canary");
  put_on_path(packages / ".bin");
  options.programs = {"agent"};
  EXPECT_EQ(shell("agent").out, "agent\n");
  EXPECT_EQ(canaries(), "");
}

TEST_F(HostView, APathEntryExposesNeitherTheHomeNorAProjectAroundIt) {
  put_script(home / "bin/mine", "echo mine");
  put_script(home / "project/bin/tool", "echo tool");
  put(home / "project/secrets.yml", "canary");
  put(home / "notes", "canary");
  for (const auto& folder :
       {home, temp.path(), home / "bin", home / "project/bin", base::Path("."), base::Path("/")}) {
    put_on_path(folder);
  }
  EXPECT_EQ(shell("mine; tool").out, "mine\ntool\n");
  EXPECT_EQ(canaries(), "");
}

TEST_F(HostView, HiddenFoldersStayHiddenWhereverTheyLie) {
  const base::Path source = temp.path() / "projects/source";
  put(source / ".env", "canary");
  link(source / "node_modules/.bin/tool", put(temp.path() / "private/file", "canary", 0755));
  put(temp.path() / "projects/other/file", "other\n");
  put_on_path(source / "node_modules/.bin");
  options.hidden = {source};
  options.policy.mounts_ro = {temp.path() / "projects"};
  EXPECT_EQ(shell("cat " + (temp.path() / "projects/other/file").string()).out, "other\n");
  EXPECT_EQ(canaries(), "");
  options.policy.mounts_ro = {source / "node_modules"};
  EXPECT_THAT(refusal(), StartsWith("credential_scope_invalid"));
}

TEST_F(HostView, GrantedPathsAreReadOnlyEvenPrivateOnes) {
  const base::Path file = put(temp.path() / "private file", "file\n", 0600);
  const base::Path folder = put(temp.path() / "a:b,c/inner", "inner\n", 0600).parent_path();
  ::chmod(folder.c_str(), 0700);
  link(temp.path() / "alias", folder);
  put(home / ".cargo/credentials.toml", "canary");
  options.policy.mounts_ro = {file, temp.path() / "alias/", home / ".cargo"};
  const Ran ran = shell(fmt::format("cd {}; cat priv* alias/inner; touch alias/new priv* || echo refused",
                                    temp.path().string()));
  EXPECT_EQ(ran.out, "file\ninner\nrefused\n") << ran;
  EXPECT_EQ(canaries(), "");
}

TEST_F(HostView, RefusesMountsThatExposeCredentials) {
  for (const char* file :
       {".ssh/id", ".claude/.credentials.json", ".config/gh/hosts.yml", ".netrc", "data/x"}) {
    put(home / file, "");
  }
  link(home / ".aws", put(temp.path() / "vault/cloud/key", "").parent_path());
  link(temp.path() / "innocent", home / ".ssh");
  put(temp.path() / "colleague/.ssh/id", "");
  for (const auto& path : {home, home / "data/..", home / ".ssh", home / ".ssh/id", home / ".claude",
                           home / ".config", home / ".netrc", temp.path(), temp.path() / "innocent",
                           temp.path() / "vault", temp.path() / "colleague", base::Path("/")}) {
    options.policy.mounts_ro = {path};
    EXPECT_THAT(refusal(), StartsWith("credential_scope_invalid")) << path;
  }
  options.policy.mounts_ro = {home / "data"};
  EXPECT_EQ(refusal(), "");
}

TEST_F(HostView, RefusesMountsThatMakeNoSense) {
  ::mkfifo((temp.path() / "fifo").c_str(), 0666);
  for (const auto& path : {temp.path() / "missing", temp.path() / "fifo", base::Path("/proc/self"),
                           base::Path("/etc"), base::Path("/dev/null")}) {
    options.policy.mounts_ro = {path};
    EXPECT_THAT(refusal(), StartsWith("usage: --mount-ro " + path.string())) << path;
  }
}

TEST_P(AnyRuntime, PassesGrantedVariables) {
  ::setenv("MINE", "my value", 1);
  options.policy.env = {"MINE", "SET=a=b", "EMPTY="};
  EXPECT_EQ(shell("echo \"$MINE|$SET|${EMPTY-unset}\"").out, "my value|a=b|\n");
  options.policy.env = {"UNSET"};
  EXPECT_THAT(refusal(), HasSubstr("UNSET=VALUE"));
}

TEST_P(AnyRuntime, NeverPassesAKey) {
  for (const char* name : {"ANTHROPIC_API_KEY", "COPY"}) ::setenv(name, "made-up-provider-key", 1);
  ::setenv("MY_KEY", "made-up-other-key", 1);
  options.secret_variables = {"MY_KEY"};
  for (const char* setting : {"ANTHROPIC_API_KEY", "OPENAI_API_KEY=x", "COPY",
                              "H=Bearer made-up-provider-key", "MY_KEY", "X=made-up-other-key"}) {
    options.policy.env = {setting};
    EXPECT_THAT(refusal(), StartsWith("credential_scope_invalid")) << setting;
    EXPECT_THAT(refusal(), testing::Not(HasSubstr("made-up")));
  }
}

TEST_F(HostView, MavenComesWithBlankSettingsUnlessTheyAreGranted) {
  const base::Path maven = temp.path() / "maven";
  put_script(maven / "bin/mvn", "cat \"${0%/bin/*}/conf/settings.xml\"");
  put(maven / "boot/classworlds.jar", "");
  put(maven / "conf/settings.xml", "canary\n");
  put_on_path(maven / "bin");
  EXPECT_EQ(shell("mvn").out, "<settings/>\n");
  made.reset();
  options.policy.mounts_ro = {maven};
  EXPECT_EQ(shell("mvn").out, "<settings/>\n");
  made.reset();
  options.policy.mounts_ro = {maven / "conf/settings.xml"};
  EXPECT_EQ(shell("mvn").out, "canary\n");
}

TEST_F(HostView, InstallationsInsideAManagerComeWithoutTheirSettings) {
  put_script(home / ".pyenv/shims/python", "echo python");
  put(home / ".pyenv/versions/3.99/pip.conf", "canary");
  put_script(home / ".asdf/shims/node", "echo node");
  put(home / ".asdf/installs/nodejs/99/etc/npmrc", "canary");
  put_script(home / "miniconda/bin/conda", "echo conda");
  put(home / "miniconda/conda-meta/history", "");
  put(home / "miniconda/envs/work/.condarc", "canary");
  for (const char* folder : {".pyenv/shims", ".asdf/shims", "miniconda/bin"}) put_on_path(home / folder);
  EXPECT_EQ(shell("python; node; conda").out, "python\nnode\nconda\n");
  EXPECT_EQ(canaries(), "");
}

TEST_F(HostView, OfEtcShowsALanguagesSettingsButNotItsServers) {
  const base::Path etc = temp.path() / "etc";
  for (const char* name :
       {"java", "java-17-openjdk", "python3.11", "php", "php.ini", "php82", "ImageMagick-6"}) {
    EXPECT_THAT(zones::language_settings(etc / name), testing::ElementsAre(etc / name));
  }
  for (const char* name : {"phpmyadmin", "php-fpm.d", "javascript-common", "shadow"}) {
    EXPECT_THAT(zones::language_settings(etc / name), testing::IsEmpty()) << name;
  }
  for (const char* part : {"cli", "fpm", "mods-available"}) create_directories(etc / "php/8.2" / part);
  EXPECT_THAT(zones::language_settings(etc / "php"),
              testing::ElementsAre(etc / "php/8.2/cli", etc / "php/8.2/mods-available"));
}

TEST_F(HostView, AWorkFolderMayHoldNoCredentialFile) {
  const base::Path token = put(home / ".cargo/credentials.toml", "");
  const zones::Secrets secrets;
  EXPECT_EQ(secrets.exposed_by(home / ".cargo", zones::Secrets::Place::project), token.string());
  EXPECT_EQ(secrets.exposed_by(home / ".cargo/registry", zones::Secrets::Place::project), std::nullopt);
}

}  // namespace
}  // namespace bulkhead::test
