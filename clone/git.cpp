#include "clone/git.h"

#include <sys/stat.h>

#include "clone/limits.h"
#include "policy/halt.h"

namespace bulkhead::clone {

void refuse(const std::string& message) {
  throw policy::Halt(policy::HaltReason::workspace_invalid, message);
}

std::string shown(std::string_view name) {
  constexpr std::size_t kShownBytes = 200;
  return "'" + base::printable(name.substr(0, kShownBytes)) + (name.size() > kShownBytes ? "...'" : "'");
}

Git::Git(const base::Path& cwd) {
  if (!base::find_program("git")) refuse("git is not on PATH; install it");
  base_.argv = {"git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"};
  // Git then streams a large blob where it can, and bounds what it holds while it searches for deltas.
  base_.argv.insert(base_.argv.end(), {"-c", "core.bigFileThreshold=" + std::to_string(kMaxComparedBytes),
                                       "-c", "pack.windowMemory=32m"});
  base_.cwd = cwd;
  base_.env = {{"LC_ALL", "C"},
               {"PATH", "/usr/bin:/bin"},
               {"GIT_ALLOW_PROTOCOL", "none"},
               {"GIT_ATTR_NOSYSTEM", "1"},
               {"GIT_NO_LAZY_FETCH", "1"},
               {"GIT_NO_REPLACE_OBJECTS", "1"},
               {"GIT_OPTIONAL_LOCKS", "0"}};
}

Git Git::own(const base::Path& dir) {
  Git git(dir);
  git.base_.env.insert({{"GIT_DIR", std::filesystem::absolute(dir)},
                        {"GIT_CONFIG_NOSYSTEM", "1"},
                        {"GIT_CONFIG_GLOBAL", "/dev/null"}});
  return git;
}

Git Git::in_source(const base::Path& top) {
  Git git(top);
  // The operator's own settings say which repositories to trust.
  for (const auto& [name, value] : base::own_environment()) {
    if (name == "HOME" || name == "XDG_CONFIG_HOME" || name == "SUDO_UID" ||
        name.starts_with("GIT_CONFIG_")) {
      git.base_.env[name] = value;
    }
  }
  git.base_.env["GIT_CEILING_DIRECTORIES"] = top.parent_path();
  return git;
}

base::Command Git::command(const base::Strings& arguments) const {
  base::Command command = base_;
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  return command;
}

base::Completed Git::attempt(const base::Strings& arguments, std::string_view input) const {
  return base::run(command(arguments), {.input = input});
}

std::string Git::output(const base::Strings& arguments, std::string_view input) const {
  return require_success(attempt(arguments, input), "git " + arguments.front() + " failed");
}

std::string Git::line(const base::Strings& arguments, std::string_view input) const {
  std::string text = output(arguments, input);
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::string require_success(base::Completed completed, const std::string& what) {
  if (completed.status != 0) refuse(what + ": " + base::printable(base::trim(completed.err).substr(0, 2000)));
  return std::move(completed.out);
}

std::vector<std::string_view> nul_terminated(std::string_view listing) {
  auto parts = base::split(listing, '\0');
  if (!parts.empty()) parts.pop_back();
  return parts;
}

std::string minimal_config(ObjectFormat format) {
  return format == ObjectFormat::sha256
             ? "[extensions]\n\tobjectFormat = sha256\n[core]\n\trepositoryFormatVersion = 1\n"
             : "[core]\n\trepositoryFormatVersion = 0\n";
}

void init_git_dir(const base::Path& dir, ObjectFormat format) {
  for (const char* folder : {"objects/pack", "objects/info", "refs", "info"}) {
    base::make_private_dirs(dir / folder);
  }
  // A zone reads the objects under a uid of its own, whatever the umask.
  for (const char* folder : {"objects", "objects/pack", "objects/info"}) {
    std::filesystem::permissions(dir / folder, std::filesystem::perms{0755});
  }
  base::write_file(dir / "HEAD", "ref: refs/heads/unborn\n");
  base::write_file(dir / "config", minimal_config(format) + "\tbare = true\n\tsharedRepository = 0644\n");
  // This file outranks any .gitattributes that a newer git might read from a tree.
  base::write_file(dir / "info/attributes", "* !diff !merge !filter !conflict-marker-size\n");
}

}  // namespace bulkhead::clone
