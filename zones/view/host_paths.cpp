#include "zones/view/host_paths.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <deque>

#include <fmt/format.h>

#include "policy/halt.h"

namespace bulkhead::zones {
namespace {

constexpr int kMaxLinks = 40;

// Settings of an installation prefix, where registry tokens end up.
constexpr std::array kPrefixCredentialFiles{"etc/npmrc",
                                            "lib/node_modules/npm/npmrc",
                                            "node_modules/npm/npmrc",
                                            ".npmrc",
                                            "npmrc",
                                            "pip.conf",
                                            ".condarc",
                                            "condarc",
                                            ".env",
                                            ".netrc",
                                            "credentials",
                                            "credentials.toml",
                                            ".git/config",
                                            "gradle.properties",
                                            "conf/settings.xml"};
// Maven stops at an empty file.
constexpr std::string_view kNoMavenSettings = "<settings/>\n";
constexpr std::array kSystemCredentialFiles{"/usr/etc/npmrc", "/usr/local/etc/npmrc"};

// The zone has its own of these, so the host's can be neither shown nor covered over.
bool collides(const std::string& path) {
  constexpr std::array<std::string_view, 5> kWhollyOwn{"/proc", "/dev", kWorkDir, kHomeDir, kSupportDir};
  constexpr std::array kOwnFiles{"/etc/passwd",      "/etc/group",         "/etc/hosts",
                                 "/etc/hostname",    "/etc/nsswitch.conf", "/etc/gitconfig",
                                 "/etc/resolv.conf", "/etc/machine-id"};
  const auto covers = [&](std::string_view own) { return within(own, path); };
  return std::ranges::any_of(kScratchDirs, covers) || std::ranges::any_of(kOwnFiles, covers) ||
         std::ranges::any_of(kWhollyOwn, [&](auto own) { return within(path, own); });
}

bool is_file_or_folder(const std::string& path) {
  struct stat info{};
  return ::stat(path.c_str(), &info) == 0 && (S_ISREG(info.st_mode) || S_ISDIR(info.st_mode));
}

// Where /home is a link, zones can't have it, since their own home is there. They get a link for the one
// folder in it that `rest` leads through.
std::pair<std::string, std::string> link_for_zones(const std::string& link, const std::string& target,
                                                   const std::deque<std::string>& rest) {
  if (link != "/home" || rest.empty() || rest[0].empty() || rest[0] == "." || rest[0] == "..")
    return {link, target};
  return {link + "/" + rest[0], base::Path("/") / target / rest[0]};
}

}  // namespace

bool can_show_work_at(const std::string& real) {
  // A home inside a system folder is covered over, which leaves no place to mount anything in it.
  const std::string home = real_path(base::env("HOME").value_or("")).value_or("");
  return !collides(real) && !(home.starts_with("/usr/") && within(real, home));
}

HostPaths::HostPaths(const std::vector<base::Path>& hidden, std::optional<base::Strings> toolchain_folders)
    : toolchain_folders_(std::move(toolchain_folders)) {
  for (const auto& path : hidden) {
    if (auto real = real_path(path)) hidden_.push_back(*real);
  }
}

// As realpath does, but noting the links on the way.
std::optional<std::string> HostPaths::resolve(const base::Path& path, Links& links) {
  std::deque<std::string> pending;
  const auto push_parts = [&](std::string_view text) {
    const auto parts = base::split(text, '/');
    pending.insert(pending.begin(), parts.begin(), parts.end());
  };
  if (!path.is_absolute()) return std::nullopt;
  push_parts(path.native());
  std::string real;
  for (int followed = 0; !pending.empty();) {
    const std::string name = std::move(pending.front());
    pending.pop_front();
    if (name == ".." && !real.empty()) real.erase(real.rfind('/'));
    if (name.empty() || name == "." || name == "..") continue;
    const std::string next = real + "/" + name;
    std::array<char, PATH_MAX> target;
    const ssize_t size = plain_.contains(next) ? 0 : ::readlink(next.c_str(), target.data(), target.size());
    if (size > 0) {
      if (++followed > kMaxLinks) return std::nullopt;
      const std::string text(target.data(), size);
      links.insert(link_for_zones(next, text, pending));
      push_parts(text);
      if (target[0] == '/') real.clear();
    } else if (size == 0 || errno == EINVAL) {
      real = *plain_.insert(next).first;
    } else {
      return std::nullopt;
    }
  }
  return real.empty() ? "/" : real;
}

std::optional<std::string> HostPaths::hidden_around(const std::string& real) const {
  const auto found = std::ranges::find_if(hidden_, [&](const auto& folder) { return within(real, folder); });
  return found == hidden_.end() ? std::nullopt : std::optional(*found);
}

std::optional<std::string> HostPaths::reach(const base::Path& path) {
  Links links;
  auto real = resolve(path, links);
  // A link in the repository is the repository's choice, and must not decide what is shown.
  const auto off_limits = [&](const std::string& place) { return hidden_around(place) || collides(place); };
  if (!real || off_limits(*real)) return std::nullopt;
  links.erase("/var/run");  // zones have this one already
  if (std::ranges::any_of(links, [&](const auto& link) { return off_limits(link.first); }))
    return std::nullopt;
  links_.merge(links);
  return real;
}

bool HostPaths::shows(const std::string& real) const {
  for (std::string above = real; !above.empty(); above.erase(above.rfind('/'))) {
    if (shown_.contains(above)) return true;
  }
  return false;
}

const Secrets& HostPaths::secrets() {
  return secrets_ ? *secrets_ : secrets_.emplace();
}

void HostPaths::show_system(const base::Path& path) {
  if (const auto real = reach(path)) shown_.emplace(*real, Entry::Kind::system);
}

bool HostPaths::show_toolchain(const base::Path& path) {
  const auto real = reach(path);
  if (!real) return false;
  if (shows(*real)) return true;
  if (toolchain_folders_ && !within_any(*real, *toolchain_folders_)) return false;
  if (!is_file_or_folder(*real) || secrets().exposed_by(*real)) return false;
  shown_.emplace(*real, Entry::Kind::toolchain);
  note_prefix(*real);
  return true;
}

void HostPaths::grant(const base::Path& path) {
  const auto refusal = [&](std::string_view why) {
    return fmt::format("--mount-ro {}: {}", path.string(), why);
  };
  const auto real = real_path(path);
  if (!real) throw policy::UsageError(refusal("there is no such file or folder, or it is out of your reach"));
  require_no_secrets(secrets(), *real, "--mount-ro");
  if (const auto hidden = hidden_around(*real)) {
    throw policy::Halt(policy::HaltReason::credential_scope_invalid,
                       refusal(*hidden + " is kept from the zones; copy what they need to another folder"));
  }
  if (!is_file_or_folder(*real)) {
    throw policy::UsageError(
        refusal("a socket, pipe or device would be a way out of the zone; start the "
                "server inside it with --service"));
  }
  if (!reach(path)) {
    throw policy::UsageError(
        refusal("zones have their own folder in that place; name a narrower path, or "
                "copy it elsewhere"));
  }
  shown_.insert_or_assign(*real, Entry::Kind::granted);
}

void HostPaths::show_project(const std::string& real) {
  if (!collides(real)) shown_.insert_or_assign(real, Entry::Kind::granted);
}

base::Strings HostPaths::paths_to_mask() const {
  base::Strings paths = hidden_;
  paths.insert(paths.end(), kSystemCredentialFiles.begin(), kSystemCredentialFiles.end());
  // A home inside a system folder is hidden. A system account's home is often such a folder itself, like
  // /bin, so only one that the user owns counts.
  struct stat info{};
  if (const auto home = real_path(base::env("HOME").value_or(""));
      home && !shown_.contains(*home) && ::stat(home->c_str(), &info) == 0 && info.st_uid == ::geteuid()) {
    paths.push_back(*home);
  }
  if (secrets_) paths.insert(paths.end(), secrets_->files().begin(), secrets_->files().end());
  for (const auto& prefix : prefixes_) {
    const base::Fd folder(::open(prefix.c_str(), O_PATH | O_CLOEXEC));
    for (const char* name : kPrefixCredentialFiles) {
      if (::faccessat(folder.get(), name, F_OK, 0) != 0) continue;
      const std::string file = prefix + "/" + name;
      if (!shows(file) || real_path(file) != file) continue;
      // One that the operator named is meant to be seen.
      if (!shown_.contains(file)) paths.push_back(file);
    }
  }
  std::erase_if(paths, [&](const auto& path) { return !shows(path) || ::access(path.c_str(), F_OK) != 0; });
  return paths;
}

std::vector<Entry> HostPaths::entries_so_far() const {
  std::vector<Entry> list;
  for (const auto& [path, kind] : shown_) {
    if (!shows(path.substr(0, path.rfind('/')))) list.push_back({kind, path});
  }
  for (const auto& [path, target] : links_) {
    if (!shows(path)) list.push_back({Entry::Kind::link, path, target});
  }
  return list;
}

std::vector<Entry> HostPaths::entries() const {
  std::vector<Entry> list = entries_so_far();
  for (const auto& path : paths_to_mask()) {
    list.push_back(
        {Entry::Kind::mask, path, std::string(path.ends_with("/settings.xml") ? kNoMavenSettings : "")});
  }
  return list;
}

}  // namespace bulkhead::zones
