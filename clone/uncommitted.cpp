#include "clone/uncommitted.h"

#include "clone/conversion.h"

namespace bulkhead::clone {
namespace {

namespace fs = std::filesystem;

// These only describe the work tree. None can name a program.
constexpr const char* kDescriptiveSettings =
    R"(^core\.(autocrlf|attributesfile|excludesfile|filemode|ignorecase|sparsecheckout|symlinks)$)";

// Git rereads files that are as new as the index itself, so the copy keeps the index's modification time.
void copy_index(const Location& source, const base::Path& into) {
  for (const auto& file : fs::directory_iterator(source.git_dir)) {
    const std::string name = file.path().filename();
    if (name != "index" && !name.starts_with("sharedindex.")) continue;
    const auto written = file.last_write_time();
    fs::copy_file(file.path(), into / name);
    fs::last_write_time(into / name, written);
  }
}

// With core.fileMode or core.symlinks off, git goes by the recorded mode and not by the file system's.
Mode believed_mode(Mode seen, const std::optional<Entry>& previous, bool file_modes, bool links) {
  if (seen == Mode::link) return seen;
  if (!links && previous && previous->mode == Mode::link) return Mode::link;
  if (file_modes) return seen;
  return previous && previous->regular() ? previous->mode : Mode::file;
}

base::Completed ask_with(const std::map<std::string, std::string>& settings, const Location& source,
                         const Borrower& borrower, const base::Strings& question) {
  copy_index(source, borrower.dir());
  base::write_file(borrower.dir() / "info/exclude",
                   base::read_file_if_present(source.common_dir / "info/exclude").value_or(""));
  base::Strings arguments{"--work-tree=" + source.top.string()};
  for (const auto& [key, value] : settings) arguments.insert(arguments.end(), {"-c", key + "=" + value});
  arguments.insert(arguments.end(), question.begin(), question.end());
  base::Command command = borrower.git().command(arguments);
  // For the user's own list of ignored files.
  for (const char* name : {"HOME", "XDG_CONFIG_HOME"}) {
    if (const auto value = base::env(name)) command.env[name] = *value;
  }
  return base::run(command);
}

}  // namespace

base::Completed ask_about_work_tree(const Location& source, const Borrower& borrower,
                                    const base::Strings& question) {
  return ask_with(source.settings(kDescriptiveSettings), source, borrower, question);
}

bool is_on(std::string_view value) {
  const std::string word = base::to_lower(value);
  return !word.empty() && word != "false" && word != "no" && word != "off" && word != "0";
}

UncommittedWork::UncommittedWork(const Location& source, const std::string& commit)
    : source_(source), settings_(source.settings(kDescriptiveSettings)) {
  const Borrower borrower(source);
  compare_files(borrower, commit, ask_git(borrower, commit));
}

bool UncommittedWork::enabled(const std::string& key, bool by_default) const {
  const auto found = settings_.find(key);
  return found == settings_.end() ? by_default : is_on(found->second);
}

// The source's index spares reading every file, and knows what a sparse checkout leaves out. Git is kept out
// of submodules, where it would run under their own config.
std::map<std::string, UncommittedWork::Kind> UncommittedWork::ask_git(const Borrower& borrower,
                                                                      const std::string& commit) const {
  if (!commit.empty()) base::write_file(borrower.dir() / "HEAD", commit + "\n");
  const std::string listing =
      require_success(ask_with(settings_, source_, borrower,
                               {"status", "--porcelain", "-z", "--untracked-files=all", "--no-renames",
                                "--ignore-submodules=dirty"}),
                      "could not look for uncommitted work in " + shown(source_.top.native()));
  std::map<std::string, Kind> suspects;
  for (const std::string_view item : nul_terminated(listing)) {
    // A file that left the index is listed again as untracked, unless it is ignored now and must stay behind.
    suspects[std::string(item.substr(3))] = item.ends_with('/')      ? Kind::nested_repository
                                            : item.starts_with("D ") ? Kind::deleted
                                                                     : Kind::changed;
  }
  return suspects;
}

// Without its filters git suspects any LFS file that was merely touched, so each suspect is read.
void UncommittedWork::compare_files(const Borrower& borrower, const std::string& commit,
                                    std::map<std::string, Kind> suspects) {
  ObjectStore objects(borrower.dir(), source_.format);
  const Entries files = commit.empty() ? Entries() : Trees(objects).list(commit);
  for (const auto& [path, entry] : files) {
    if (entry.mode == Mode::submodule) compare_submodule(path, entry.id);
  }
  if (suspects.empty()) return;
  const Conversion conversion(objects, files, LfsStore(borrower.dir()), enabled("core.autocrlf", false));
  const Disk disk(source_.top);
  for (auto& [path, kind] : suspects) {
    const auto previous = lookup(files, path);
    if (previous && previous->mode == Mode::submodule) {
      kind = Kind::submodule;
    } else if (kind == Kind::changed && disk.status(path + "/.git")) {
      kind = Kind::nested_repository;
    } else if (kind == Kind::changed && previous) {
      if (auto file = disk.read(path)) {
        file->mode = believed_mode(file->mode, previous, enabled("core.filemode", true),
                                   enabled("core.symlinks", true));
        if (conversion.identify(path, std::move(*file), previous) == previous) continue;
      }
    } else if (kind == Kind::changed && !disk.status(path)) {
      continue;
    }
    found_.emplace(path, kind);
  }
}

void UncommittedWork::compare_submodule(const std::string& path, const std::string& commit) {
  if (!Disk(source_.top).status(path + "/.git")) return;
  const Location inner = Location::of(source_.top / path);
  if (inner.resolve("HEAD") != commit) {
    found_[path] = Kind::submodule;
    return;
  }
  for (const std::string& changed : UncommittedWork(inner, commit).paths())
    found_[path + "/" + changed] = Kind::submodule;
}

base::Strings UncommittedWork::paths() const {
  base::Strings paths;
  paths.reserve(found_.size());
  for (const auto& [path, kind] : found_) paths.push_back(path);
  return paths;
}

Edits UncommittedWork::store(ObjectStore& objects, const Entries& files, const LfsStore& lfs) const {
  const Conversion conversion(objects, files, lfs, enabled("core.autocrlf", false));
  const Disk disk(source_.top);
  Edits edits;
  for (const auto& [path, kind] : found_) {
    const auto refuse_because = [&name = path](const std::string& cause) {
      refuse("--dirty include can't take " + shown(name) + ": " + cause +
             "; commit it, or pass --dirty ignore");
    };
    if (kind == Kind::submodule) refuse_because("it is a change to a submodule");
    if (kind == Kind::nested_repository) refuse_because("it is a repository of its own");
    auto file = kind == Kind::changed ? disk.read(path) : std::nullopt;
    if (!file) {
      edits[path] = std::nullopt;
      continue;
    }
    // Such a filter may be what encrypts the file.
    if (const std::string filter = conversion.filter(path); !filter.empty() && filter != "lfs") {
      refuse_because("it needs the filter " + shown(filter) + ", which bulkhead does not run");
    }
    const auto previous = lookup(files, path);
    file->mode =
        believed_mode(file->mode, previous, enabled("core.filemode", true), enabled("core.symlinks", true));
    edits[path] = conversion.store(path, std::move(*file), previous);
  }
  return edits;
}

}  // namespace bulkhead::clone
