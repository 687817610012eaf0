#include <gtest/gtest.h>

#include "runner/scan/suspicion/suspicion.h"

namespace bulkhead::runner {
namespace {

TEST(HostFiles, AreKnownByTheirPaths) {
  for (const char* path :
       {".husky/pre-push", "web/.husky/pre-push", ".husky", "lefthook.yml", ".GitHub/Workflows/a.yml",
        ".gitlab-ci.yml", "ci/Jenkinsfile.release", "api/.envrc", "mise.toml", ".vscode/tasks.json",
        ".idea/runConfigurations/a.xml", ".devcontainer/Dockerfile", ".claude/settings.local.json",
        ".mcp.json", ".codex/config.toml", ".gitmodules", "infra/dns.tf", ".env", "api/.env"}) {
    const auto found = suspect_host_file({path, std::nullopt, "x\n"});
    EXPECT_EQ(found.value_or(Suspicion{}).id, "runs_on_host") << path;
  }
  for (const char* path : {".env.example", "src/infra/db.py", "infrastructure.md", ".github/CODEOWNERS",
                           ".vscode/extensions.json", "src/hooks/use_x.js", "promise.toml", "README.md"}) {
    EXPECT_FALSE(suspect_host_file({path, std::nullopt, "x\n"})) << path;
  }
}

TEST(HostFiles, DeletingOneCountsOnlyIfItIsAGuard) {
  EXPECT_TRUE(suspect_host_file({".github/workflows/a.yml", "x", std::nullopt}));
  EXPECT_TRUE(suspect_host_file({".pre-commit-config.yaml", "x", std::nullopt}));
  EXPECT_FALSE(suspect_host_file({".envrc", "x", std::nullopt}));
}

TEST(HostFiles, EditorSettingsCountOnlyIfTheyNameAProgram) {
  EXPECT_FALSE(suspect_host_file({".vscode/settings.json", "{}", R"({"editor.tabSize": 2})"}));
  EXPECT_TRUE(suspect_host_file({".vscode/settings.json", "{}", R"({"git.path": "./tool"})"}));
}

TEST(HostFiles, AManifestCountsForItsHooksAndInstallScripts) {
  const std::string before = R"({"scripts": {"prepare": "tsc"}})";
  const auto counts = [&](const char* after) {
    return suspect_host_file({"web/package.json", before, after}).has_value();
  };
  EXPECT_FALSE(counts(R"({"version": "2.0.0", "scripts": {"lint": "eslint", "prepare": "tsc"}})"));
  EXPECT_FALSE(counts(R"({"scripts": 7})"));
  EXPECT_FALSE(counts("[[["));
  EXPECT_TRUE(counts(R"({"scripts": {"prepare": "tsc && ./more"}})"));
  EXPECT_TRUE(counts(R"({"scripts": {"prepare": "tsc", "post\u0069nstall": "./more"}})"));
  EXPECT_TRUE(counts(R"({"scripts": {"prepare": "tsc"}, "simple-git-hooks": {"pre-commit": "./more"}})"));
}

}  // namespace
}  // namespace bulkhead::runner
