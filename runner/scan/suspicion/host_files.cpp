#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/text.h"
#include "runner/scan/suspicion/added_text.h"
#include "runner/scan/suspicion/suspicion.h"
#include "runner/scan/suspicion/tokens.h"

namespace bulkhead::runner::suspicion {
namespace {

struct HostFiles {
  std::string_view message;
  // In lower case, with spaces between. Each holds at any depth unless it starts with a slash. One that ends
  // with a slash is a folder, and a star at the end stands for the rest of a name.
  std::string_view paths;
  bool is_guard = false;               // so that deleting it matters too
  std::string_view only_if_adds = {};  // for files that mostly hold harmless settings
};

constexpr std::string_view kHooks = "sets what runs as a git hook";
constexpr std::string_view kEditor = "sets commands that an editor runs";

constexpr std::array kHostFiles{
    HostFiles{
        kHooks,
        ".husky/ .huskyrc* husky.config.* .githooks/ .git-hooks/ /githooks/ /git-hooks/ .hooks/ .git/ "
        "lefthook.* "
        ".lefthook.* lefthook-local.* .lefthook-local.* .lefthook/ .lefthook-local/ .pre-commit-config.* "
        "prek.toml .simple-git-hooks.* simple-git-hooks.* .lintstagedrc* lint-staged.config.* "
        ".overcommit.yml "
        "captainhook.json grumphp.yml* .cargo-husky/ .rusty-hook.toml",
        true},
    HostFiles{
        "sets what CI runs",
        "/.github/workflows/ .github/actions/ /action.yml /action.yaml .gitlab-ci.* /.gitlab/ci/ /.circleci/ "
        "/.travis.yml jenkinsfile* azure-pipelines* .azure-pipelines* .azure-pipelines/ /.azuredevops/ "
        "/bitbucket-pipelines.yml .buildkite/ /buildkite.y* /.drone.* /.woodpecker.* /.woodpecker/ "
        "/appveyor.yml "
        "/.appveyor.yml /.cirrus.* /.gitea/workflows/ /.forgejo/workflows/ /.semaphore/ /.teamcity/ "
        "/.tekton/ "
        "cloudbuild.y* cloudbuild.json buildspec.y* /codemagic.yaml /bitrise.yml /.builds/ /.build.yml",
        true},
    HostFiles{
        "sets what a shell loads on entering the folder",
        ".envrc .envrc.local .env .env.local .autoenv* mise.toml .mise.toml mise.local.toml .mise.local.toml "
        ".mise/ mise/config.toml .config/mise* .config/mise/ mise-tasks/ .mise-tasks/ .rtx.toml"},
    HostFiles{
        kEditor,
        ".vscode/tasks.json .vscode/launch.json .idea/runconfigurations/ .idea/watchertasks.xml "
        ".idea/startuptasks.xml .idea/tools/ .run/ .devcontainer/ .devcontainer.json .gitpod.yml "
        ".dir-locals.el "
        ".dir-locals-2.el .exrc .nvimrc .nvim.lua .lazy.lua .lvimrc /.vimrc .zed/tasks.json .zed/debug.json "
        ".helix/languages.toml"},
    HostFiles{
        kEditor,
        ".vscode/settings.json .zed/settings.json .idea/workspace.xml *.code-workspace *.sublime-project",
        false,
        "command cmd path\" executable terminal. shell args\" arguments task runtime binary tsdk env\" "
        "interpreter runmanager server \\u"},
    HostFiles{
        "sets what a coding agent may do or runs",
        ".claude/settings* .claude/hooks/ .claude/commands/ .claude/agents/ .claude/skills/ .claude.json "
        ".mcp.json "
        ".vscode/mcp.json .cursor/ .codex/ .gemini/ opencode.json opencode.jsonc .opencode/ .aider.conf.yml "
        ".continue/ .windsurf/ .roo/ .kiro/ .amazonq/ .qwen/ .github/hooks/"},
    HostFiles{"sets which repositories git fetches", "/.gitmodules"},
    HostFiles{"runs when packages are installed", ".pnpmfile.cjs .yarn/plugins/ .yarn/releases/"},
    HostFiles{"sets programs that a package manager runs", ".npmrc .yarnrc .yarnrc.yml", false,
              "script-shell node-options onload-script ignore-scripts=false git= yarnpath yarn-path plugins"},
    HostFiles{"describes the infrastructure that the project runs on", "/infra/"},
};

// `path` starts with a slash, so that each of its parts does.
bool is_at(std::string_view path, std::string_view place) {
  if (place.starts_with('*')) return path.ends_with(place.substr(1));
  const bool is_open = place.ends_with('*');
  const bool is_folder = place.ends_with('/');
  const bool only_at_top = place.starts_with('/');
  if (is_open || is_folder) place.remove_suffix(1);
  const std::string sought = (only_at_top ? "" : "/") + std::string(place);
  const std::size_t last_slash = path.rfind('/');
  for (auto at = path.find(sought); at != std::string_view::npos; at = path.find(sought, at + 1)) {
    if (only_at_top && at != 0) return false;
    const std::size_t end = at + sought.size();
    // A folder's own name counts too, since a link by that name could lead anywhere.
    if (end == path.size() || (is_folder && path[end] == '/') || (is_open && end > last_slash)) return true;
  }
  return false;
}

// A link in the place of one of its folders can lead to it.
bool is_above(std::string_view path, std::string_view place) {
  for (auto slash = place.find('/', 1); slash != std::string_view::npos; slash = place.find('/', slash + 1)) {
    if (is_at(path, place.substr(0, slash))) return true;
  }
  return false;
}

base::Json manifest_of(const std::optional<std::string>& text) {
  auto manifest = base::parse_json(base::without_bom(text ? std::string_view(*text) : "{}"));
  return manifest && manifest->is_object() ? std::move(*manifest) : base::Json::object();
}

base::Json member(const base::Json& object, const char* key) {
  return object.is_object() && object.contains(key) ? object.at(key) : base::Json();
}

std::optional<std::string> manifest_concern(const FileChange& change) {
  const base::Json before = manifest_of(change.before);
  const base::Json after = manifest_of(change.after);
  for (const char* key : {"husky", "simple-git-hooks", "lint-staged", "pre-commit", "pre-push", "gitHooks"}) {
    if (member(before, key) != member(after, key)) return std::string(kHooks) + ", under `" + key + "`";
  }
  const base::Json old_scripts = member(before, "scripts");
  const base::Json scripts = member(after, "scripts");
  for (const char* name : {"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare",
                           "postprepare", "dependencies", "pnpm:devPreinstall", "pre-install-cmd",
                           "post-install-cmd", "post-update-cmd", "post-autoload-dump"}) {
    const base::Json script = member(scripts, name);
    if (!script.is_null() && script != member(old_scripts, name)) {
      return "sets the `" + std::string(name) + "` script, which runs when packages are installed";
    }
  }
  return std::nullopt;
}

std::optional<std::string> host_concern(const FileChange& change, const AddedText& added) {
  const std::string path = '/' + base::to_lower(change.path);
  const bool is_deleted = change.before && !change.after && !change.becomes_link;
  const auto concerns = [&](std::string_view place) {
    return is_at(path, place) || (change.becomes_link && is_above(path, place));
  };
  if (path.ends_with("/package.json") || path.ends_with("/composer.json"))
    return change.becomes_link ? "is a link, which may lead to install scripts" : manifest_concern(change);
  for (const HostFiles& files : kHostFiles) {
    if (std::ranges::none_of(base::split(files.paths, ' '), concerns)) continue;
    if (is_deleted) {
      if (!files.is_guard) return std::nullopt;
      return "is gone, and it " + std::string(files.message);
    }
    const bool is_harmless = change.after && !files.only_if_adds.empty() &&
                             !mentions(base::to_lower(added.text()), files.only_if_adds);
    if (!is_harmless) return std::string(files.message);
  }
  return std::nullopt;
}

}  // namespace
}  // namespace bulkhead::runner::suspicion

namespace bulkhead::runner {

std::optional<Suspicion> suspect_host_file(const FileChange& change) {
  const suspicion::AddedText added(change.before.value_or(""), change.after.value_or(""));
  auto concern = suspicion::host_concern(change, added);
  if (!concern) return std::nullopt;
  return Suspicion{"runs_on_host", std::move(*concern), added.span()};
}

}  // namespace bulkhead::runner
