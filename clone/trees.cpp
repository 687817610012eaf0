#include "clone/trees.h"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include <fmt/format.h>

#include "clone/limits.h"

namespace bulkhead::clone {
namespace {

constexpr std::size_t kRememberedEntries = 30'000;

// Old versions of git stored other permission bits, which it reads as these.
std::optional<Mode> parse_mode(std::string_view octal) {
  unsigned bits = 0;
  std::from_chars(std::to_address(octal.begin()), std::to_address(octal.end()), bits, 8);
  if (S_ISREG(bits)) return (bits & S_IXUSR) != 0 ? Mode::executable : Mode::file;
  for (const Mode mode : {Mode::folder, Mode::link, Mode::submodule}) {
    if ((bits & S_IFMT) == static_cast<unsigned>(mode)) return mode;
  }
  return std::nullopt;
}

std::string folder_id(const std::optional<Entry>& entry) {
  return entry && entry->mode == Mode::folder ? entry->id : "";
}

std::optional<Entry> unless_folder(const std::optional<Entry>& entry) {
  return entry && entry->mode != Mode::folder ? entry : std::nullopt;
}

void require_room(const std::string& path, std::size_t entries) {
  if (entries > kMaxEntries)
    refuse(fmt::format("the commit holds more than {} files and folders", kMaxEntries));
  if (!path_fits(path)) {
    refuse(fmt::format("{} is more than {} folders deep or {} bytes long", shown(path), kMaxDepth,
                       kMaxPathBytes));
  }
}

}  // namespace

// Each entry is an octal mode, a space, the name, a NUL and the raw id.
Entries parse_tree(const std::string& id, std::string_view bytes, std::size_t id_size) {
  Entries entries;
  while (!bytes.empty()) {
    const std::size_t space = bytes.find(' ');
    const std::size_t end = bytes.find('\0');
    const auto mode = parse_mode(bytes.substr(0, space));
    if (!mode || end == std::string_view::npos || space > end || bytes.size() - end <= id_size) {
      refuse("tree " + id + " is malformed; check the repository with `git fsck`");
    }
    const std::string name(bytes.substr(space + 1, end - space - 1));
    if (name.empty() || name == "." || name == ".." || name.find('/') != std::string::npos ||
        names_git_dir(name)) {
      refuse("tree " + id + " holds the unsafe name " + shown(name) + "; start from a commit without it");
    }
    if (!entries.emplace(name, Entry{*mode, base::to_hex(bytes.substr(end + 1, id_size))}).second) {
      refuse("tree " + id + " holds " + shown(name) + " twice; start from a commit that doesn't");
    }
    bytes.remove_prefix(end + 1 + id_size);
  }
  return entries;
}

std::string serialise_tree(const Entries& entries) {
  // Git sorts a folder as though its name ended in a slash.
  std::map<std::string, const Entries::value_type*> ordered;
  for (const auto& item : entries)
    ordered[item.first + (item.second.mode == Mode::folder ? "/" : "")] = &item;
  std::string bytes;
  for (const auto& [key, item] : ordered) {
    bytes += fmt::format("{:o} {}", static_cast<unsigned>(item->second.mode), item->first);
    bytes += '\0' + raw_id(item->second.id);
  }
  return bytes;
}

bool names_git_dir(std::string_view name) {
  if (name.size() < 4 || (name[0] != '.' && name[3] != '~')) return false;  // most names, quickly
  // NTFS takes ".git:stream", ".git. " and the short name "git~1" all for ".git".
  name = name.substr(0, name.find_first_of(":\\"));
  const std::string plain = base::to_lower(name.substr(0, name.find_last_not_of(". ") + 1));
  return plain == ".git" || plain == "git~1";
}

bool path_fits(std::string_view path) {
  return path.size() <= kMaxDepth ||
         (path.size() <= kMaxPathBytes && std::cmp_less_equal(std::ranges::count(path, '/'), kMaxDepth));
}

std::optional<Entry> lookup(const Entries& entries, const std::string& key) {
  const auto found = entries.find(key);
  return found == entries.end() ? std::nullopt : std::optional(found->second);
}

bool holds_beneath(const Entries& entries, const std::string& folder) {
  const std::string prefix = folder + "/";
  const auto next = entries.lower_bound(prefix);
  return next != entries.end() && next->first.starts_with(prefix);
}

std::string Trees::tree_of(const std::string& commit) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = commit_trees_.find(commit); known != commit_trees_.end()) return known->second;
  const std::string text = objects_.read("commit", commit);
  if (!text.starts_with("tree ")) refuse("commit " + commit + " is malformed");
  return commit_trees_[commit] = objects_.checked_id(text.substr(5, text.find('\n') - 5));
}

std::shared_ptr<const Entries> Trees::read(const std::string& tree) {
  if (tree.empty()) return std::make_shared<Entries>();
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = recent_.find(tree); known != recent_.end()) return known->second;
  }
  return remember(tree, parse_tree(tree, objects_.read("tree", tree), objects_.raw_id_size()));
}

std::string Trees::write(Entries entries) {
  std::string id = objects_.write("tree", serialise_tree(entries));
  remember(id, std::move(entries));
  return id;
}

std::shared_ptr<const Entries> Trees::remember(const std::string& tree, Entries entries) {
  const std::scoped_lock lock(mutex_);
  if (recent_entries_ > kRememberedEntries) {
    recent_.clear();
    recent_entries_ = 0;
  }
  recent_entries_ += entries.size();
  return recent_[tree] = std::make_shared<Entries>(std::move(entries));
}

std::optional<Entry> Trees::find(const std::string& commit, std::string_view path) {
  std::optional<Entry> entry = Entry{Mode::folder, tree_of(commit)};
  for (const std::string_view name : base::split(path, '/')) {
    entry = lookup(*read(folder_id(entry)), std::string(name));
  }
  return entry;
}

// One level of folders at a time, since asking git for many trees at once is far faster.
Entries Trees::list(const std::string& commit) {
  Entries files;
  std::size_t visited = 0;
  std::map<std::string, base::Strings> places{{tree_of(commit), {""}}};  // of each tree, as prefixes
  while (!places.empty()) {
    const auto level = std::exchange(places, {});
    base::Strings ids;
    for (const auto& [id, prefixes] : level) ids.push_back(id);
    objects_.read_each("tree", ids, [&](std::size_t index, std::optional<Content> tree) {
      if (!tree) refuse("the repository has no readable tree " + ids[index]);
      const Entries entries = parse_tree(ids[index], std::move(*tree).whole(), objects_.raw_id_size());
      for (const std::string& prefix : level.at(ids[index])) {
        auto next = files.end();
        for (const auto& [name, entry] : entries) {
          std::string path = prefix + name;
          require_room(path, ++visited);
          if (entry.mode == Mode::folder) {
            places[entry.id].push_back(path + "/");
          } else {
            next = std::next(files.emplace_hint(next, std::move(path), entry));
          }
        }
      }
    });
  }
  return files;
}

std::shared_ptr<const Entries> Trees::listing(const std::string& commit) {
  {
    const std::scoped_lock lock(mutex_);
    if (listing_ && listed_commit_ == commit) return listing_;
    listing_.reset();
  }
  auto files = std::make_shared<const Entries>(list(commit));
  const std::scoped_lock lock(mutex_);
  listed_commit_ = commit;
  return listing_ = std::move(files);
}

Entries Trees::list_with_submodules(const std::string& commit) {
  Entries files = *listing(commit);
  // What is added sorts after its submodule, so the same pass reaches nested ones.
  for (const auto& [path, entry] : files) {
    if (entry.mode != Mode::submodule || !objects_.header(entry.id)) continue;
    for (auto& [inner, file] : list(entry.id)) {
      const std::string whole = path + "/" + inner;
      require_room(whole, files.size());
      files.emplace(whole, std::move(file));
    }
  }
  return files;
}

Differences Trees::compare(const std::string& from_commit, const std::string& to_commit) {
  Comparison comparison;
  compare_trees(tree_of(from_commit), tree_of(to_commit), "", comparison);
  return std::move(comparison.found);
}

void Trees::compare_trees(const std::string& from, const std::string& to, const std::string& prefix,
                          Comparison& into) {
  if (from == to) return;
  const auto visit = [&](const std::string& name, const std::optional<Entry>& before,
                         const std::optional<Entry>& after) {
    if (before == after) return;
    const std::string path = prefix + name;
    require_room(path, ++into.visited);
    compare_trees(folder_id(before), folder_id(after), path + "/", into);
    Difference difference{unless_folder(before), unless_folder(after)};
    if (difference.before || difference.after) into.found.emplace(path, std::move(difference));
  };
  const auto old_entries = read(from);
  const auto new_entries = read(to);
  for (const auto& [name, entry] : *old_entries) visit(name, entry, lookup(*new_entries, name));
  for (const auto& [name, entry] : *new_entries) {
    if (!old_entries->contains(name)) visit(name, std::nullopt, entry);
  }
}

Entries Trees::edited(const std::string& tree, const Edits& edits) {
  const auto original = read(tree);
  Entries entries = *original;
  std::map<std::string, Edits> beneath;
  for (const auto& [path, entry] : edits) {
    if (const std::size_t slash = path.find('/'); slash != std::string::npos) {
      beneath[path.substr(0, slash)].emplace(path.substr(slash + 1), entry);
    } else if (entry) {
      entries[path] = *entry;
    } else if (unless_folder(lookup(entries, path))) {
      entries.erase(path);
    }
  }
  for (const auto& [name, inner] : beneath) {
    Entries folder = edited(folder_id(lookup(*original, name)), inner);
    const bool became_file = edits.contains(name) && edits.at(name);
    if (!folder.empty() && !became_file) {
      entries[name] = {Mode::folder, write(std::move(folder))};
    } else if (!folder_id(lookup(entries, name)).empty()) {
      entries.erase(name);
    }
  }
  return entries;
}

std::string Trees::tree_with(const std::string& commit, const Edits& edits) {
  return write(edited(tree_of(commit), edits));
}

std::string Trees::commit_tree(const std::string& tree, const base::Strings& parents,
                               const std::string& message, std::time_t time, const std::string& author) {
  std::string text = "tree " + tree + "\n";
  for (const std::string& parent : parents) text += "parent " + parent + "\n";
  std::string name = base::printable(author);
  std::erase_if(name, [](char letter) { return letter == '<' || letter == '>' || letter == '\n'; });
  text +=
      fmt::format("author {0} {1}\ncommitter bulkhead {1}\n\n{2}\n", name.empty() ? "bulkhead" : name,
                  fmt::format("<bulkhead@localhost> {} +0000", time), base::printable(base::trim(message)));
  std::string id = objects_.write("commit", text);
  const std::scoped_lock lock(mutex_);
  commit_trees_[id] = tree;
  return id;
}

std::string Trees::commit_nothing() {
  return commit_tree(write({}), {}, "Start from an empty tree", 0);
}

}  // namespace bulkhead::clone
