#include "clone/agent_git.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdint>

#include "zones/runtime.h"

namespace bulkhead::clone {
namespace {

// A zone sees other owners than the host does, and a container other inodes, so git must not compare them.
constexpr std::string_view kAgentConfig =
    "\tbare = false\n\tlogAllRefUpdates = true\n\tcheckStat = minimal\n"
    "[user]\n\tname = bulkhead\n\temail = bulkhead@localhost\n"
    "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";

void append_big_endian(std::string& bytes, std::uint64_t value, int size) {
  for (int shift = 8 * (size - 1); shift >= 0; shift -= 8) bytes += static_cast<char>(value >> shift);
}

// As gitformat-index(5) has it.
std::string index_entry(const std::string& path, const Entry& entry, const struct stat& info,
                        bool skip_worktree) {
  constexpr std::size_t kLongName = 0xfff;
  constexpr std::size_t kExtended = 0x4000;
  constexpr std::size_t kSkipWorktree = 0x4000;
  std::string bytes;
  for (const std::int64_t field : std::initializer_list<std::int64_t>{
           info.st_ctim.tv_sec, info.st_ctim.tv_nsec, info.st_mtim.tv_sec, info.st_mtim.tv_nsec, 0,
           static_cast<std::int64_t>(info.st_ino), static_cast<unsigned>(entry.mode), info.st_uid,
           info.st_gid, info.st_size}) {
    append_big_endian(bytes, field, 4);
  }
  bytes += raw_id(entry.id);
  append_big_endian(bytes, std::min(path.size(), kLongName) | (skip_worktree ? kExtended : 0), 2);
  if (skip_worktree) append_big_endian(bytes, kSkipWorktree, 2);
  bytes += path;
  bytes.append(8 - bytes.size() % 8, '\0');
  return bytes;
}

std::string index_file(const Disk& disk, const AgentGit& git) {
  std::string bytes = "DIRC";
  append_big_endian(bytes, git.filtered.empty() ? 2 : 3, 4);
  append_big_endian(bytes, git.files.size(), 4);
  for (const auto& [path, entry] : git.files) {
    // No zone has seen the tree yet, so there is no link on the way.
    struct stat info{};
    if (::fstatat(disk.root(), path.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0)
      base::throw_errno("look at " + shown(path));
    bytes += index_entry(path, entry, info, git.filtered.contains(path));
  }
  bytes += base::Hasher(git.format).update(bytes).raw();
  return bytes;
}

void write_refs(Disk& disk, const AgentGit& git) {
  const KnownRefs& refs = git.refs;
  const std::string head = refs.branch.empty() ? "HEAD" : "refs/heads/" + refs.branch;
  disk.write(".git/" + head, Mode::file, git.commit + "\n");
  if (head != "HEAD") disk.write(".git/HEAD", Mode::file, "ref: " + head + "\n");
  std::string packed;
  for (const auto& [name, id] : refs.ids) packed += id + " " + name + "\n";
  if (!packed.empty()) disk.write(".git/packed-refs", Mode::file, packed);
  for (const auto& [name, target] : refs.aliases)
    disk.write(".git/" + name, Mode::file, "ref: " + target + "\n");
}

std::string exclusions(const std::set<std::string>& paths) {
  std::string patterns;
  for (const std::string& path : paths) {
    patterns += '/';
    for (const char letter : path) {
      if (std::string_view("\\*?[ ").find(letter) != std::string_view::npos) patterns += '\\';
      patterns += letter == '\n' ? '?' : letter;
    }
    patterns += '\n';
  }
  return patterns;
}

}  // namespace

std::string borrowed_objects_dir() {
  return std::string(zones::kSupportDir) + "/objects";
}

void write_agent_git(Disk& disk, const AgentGit& git) {
  write_refs(disk, git);
  if (!git.lent.empty()) disk.write(".git/info/exclude", Mode::file, exclusions(git.lent));
  disk.write(".git/config", Mode::file, minimal_config(git.format).append(kAgentConfig));
  disk.write(".git/objects/info/alternates", Mode::file, borrowed_objects_dir() + "\n");
  if (!git.shallow.empty()) disk.write(".git/shallow", Mode::file, git.shallow);
  // Tools that install hooks or exclusions expect what `git init` leaves.
  for (const char* folder :
       {".git/hooks", ".git/info", ".git/objects/pack", ".git/refs/heads", ".git/refs/tags"})
    disk.make_folder(folder);
  disk.write(".git/index", Mode::file, index_file(disk, git));
}

}  // namespace bulkhead::clone
