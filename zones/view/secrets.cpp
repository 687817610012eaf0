#include "zones/view/secrets.h"

#include <pwd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/system.h"
#include "policy/halt.h"
#include "zones/view/entry.h"

namespace bulkhead::zones {
namespace {

// Known by their name, whoever's they are.
constexpr std::array kCredentialFolders{".ssh",    ".gnupg",  ".aws",           ".azure",
                                        ".kube",   ".docker", ".claude",        ".codex",
                                        ".gemini", ".cursor", ".password-store"};

// The rest are relative to a home.
constexpr std::array kNestedCredentialFolders{".config/gcloud",
                                              ".config/gh",
                                              ".config/glab-cli",
                                              ".config/github-copilot",
                                              ".config/op",
                                              ".config/bulkhead",
                                              ".config/opencode",
                                              ".config/claude",
                                              ".config/anthropic",
                                              ".config/rclone",
                                              ".config/containers",
                                              ".local/share/keyrings",
                                              ".local/share/opencode",
                                              ".local/state/bulkhead",
                                              ".pi/agent",
                                              ".mozilla",
                                              ".config/google-chrome",
                                              ".config/chromium"};

constexpr std::array kCredentialFiles{".netrc",
                                      ".git-credentials",
                                      ".config/git/credentials",
                                      ".npmrc",
                                      ".yarnrc.yml",
                                      ".pypirc",
                                      ".pgpass",
                                      ".claude.json",
                                      ".vault-token",
                                      ".condarc",
                                      ".cargo/credentials",
                                      ".cargo/credentials.toml",
                                      ".cargo/config.toml",
                                      ".m2/settings.xml",
                                      ".m2/settings-security.xml",
                                      ".gradle/gradle.properties",
                                      ".gem/credentials",
                                      ".config/pip/pip.conf",
                                      ".local/share/uv/credentials",
                                      ".cache/huggingface/token",
                                      ".terraform.d/credentials.tfrc.json"};

// Variables that move one of those.
constexpr std::array kCredentialFolderVariables{"CLAUDE_CONFIG_DIR", "CODEX_HOME",      "GNUPGHOME",
                                                "DOCKER_CONFIG",     "CLOUDSDK_CONFIG", "BULKHEAD_STATE_DIR"};

// Agents that install themselves beside their own login.
constexpr std::array kInstallFolders{"/.claude/local/", "/.codex/packages/"};

void add_existing(base::Strings& list, const base::Path& path) {
  if (::access(path.c_str(), F_OK) != 0) return;
  if (auto real = real_path(path); real && std::ranges::count(list, *real) == 0) list.push_back(*real);
}

std::optional<std::string> named_credential_folder(const std::string& path) {
  for (const char* name : kCredentialFolders) {
    const std::string part = fmt::format("/{}/", name);
    if (const auto at = (path + "/").find(part); at != std::string::npos)
      return path.substr(0, at + part.size() - 1);
    if (::access((path + part).c_str(), F_OK) == 0) return path + "/" + name;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> real_path(const base::Path& path) {
  std::error_code error;
  const base::Path real = std::filesystem::canonical(path, error);
  return error ? std::nullopt : std::optional(real.string());
}

Secrets::Secrets() {
  if (const auto home = base::env("HOME")) add_existing(homes_, *home);
  if (const passwd* account = ::getpwuid(::geteuid())) add_existing(homes_, account->pw_dir);
  for (const base::Path home : homes_) {
    for (const char* name : kCredentialFolders) add_existing(folders_, home / name);
    for (const char* name : kNestedCredentialFolders) add_existing(folders_, home / name);
    for (const char* name : kCredentialFiles) add_existing(files_, home / name);
  }
  for (const char* variable : kCredentialFolderVariables) {
    if (const auto folder = base::env(variable)) add_existing(folders_, *folder);
  }
  for (const char* variable : {"XDG_STATE_HOME", "XDG_CONFIG_HOME"}) {
    if (const auto folder = base::env(variable)) add_existing(folders_, *folder + "/bulkhead");
  }
}

bool Secrets::is_home(const std::string& path) const {
  return std::ranges::count(homes_, path) != 0;
}

std::optional<std::string> Secrets::exposed_by(const std::string& path, Place place) const {
  for (const auto& home : homes_) {
    if (within(home, path)) return home;
  }
  for (const auto& file : files_) {
    // In a project, which is writable, no file can be covered over.
    if (place == Place::project ? within(file, path) : file == path) return file;
  }
  const auto installed_in = [&](const char* part) { return (path + "/").find(part) != std::string::npos; };
  if (std::ranges::any_of(kInstallFolders, installed_in)) return std::nullopt;
  for (const auto& folder : folders_) {
    if (within(folder, path) || within(path, folder)) return folder;
  }
  return place == Place::project ? std::nullopt : named_credential_folder(path);
}

void require_no_secrets(const Secrets& secrets, const std::string& path, std::string_view flag,
                        Secrets::Place place) {
  const auto exposed = secrets.exposed_by(path, place);
  if (!exposed) return;
  throw policy::Halt(policy::HaltReason::credential_scope_invalid,
                     fmt::format("{} {} would expose the credentials in {}; name only the folder that the "
                                 "command needs",
                                 flag, path, *exposed));
}

}  // namespace bulkhead::zones
