#include "runner/engine/setup/inputs.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <unordered_set>

#include <fmt/format.h>

#include "base/crypto.h"
#include "policy/path_guard.h"
#include "runner/engine/setup/survey.h"

namespace bulkhead::runner {
namespace {

// Of the text that is searched for names. Beyond it, every name counts.
constexpr std::size_t kMostText = 64 << 20;

constexpr std::array kSettingsEndings{".json", ".jsonc", ".yml", ".yaml", ".toml",  ".ini",
                                      ".cfg",  ".conf",  ".xml", ".gyp",  ".props", ".properties",
                                      ".env",  ".lock",  ".pth", ".sh",   ".patch", "file"};

void for_each_word(std::string_view text, const auto& take) {
  const auto in_word = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter >= 0x80 || letter == '_' || letter == '-' || letter == '.';
  };
  for (auto start = text.begin(); (start = std::find_if(start, text.end(), in_word)) != text.end();) {
    const auto end = std::find_if_not(start, text.end(), in_word);
    take(std::string_view(start, end));
    start = end;
  }
}

// The kinds of file that tools look for by a name of their own.
bool names_settings(std::string_view name) {
  return name.starts_with('.') || name == "__init__.py" || name.find(".config.") != std::string_view::npos ||
         std::ranges::any_of(kSettingsEndings, [&](const char* ending) { return name.ends_with(ending); }) ||
         policy::steers_the_check(name);
}

// Adds each folder on the way to `path`, the top included.
void add_folders_above(std::string_view path, std::set<std::string, std::less<>>& folders) {
  folders.emplace();
  for (auto end = path.find('/'); end != std::string_view::npos; end = path.find('/', end + 1))
    folders.emplace(path.substr(0, end + 1));
}

class Reach {
 public:
  Reach(const Inputs& inputs, const Checkout& checkout) : inputs_(inputs) {
    learn_words(inputs.command);
    add_folders_above(inputs.subdir + "/", visited_);
    for (const std::string& path : inputs.outputs) add_folders_above(path, written_in_);
    for (const std::string& path : inputs.reads.files) {
      if (!checkout.files.contains(path)) continue;
      add_folders_above(path, visited_);
      // A lockfile's thousands of names are of packages.
      if (text_ > kMostText || policy::is_lockfile(path)) continue;
      const auto text = checkout.repository.read(checkout.commit, path, kMostText);
      if (!text) text_ += kMostText;
      // What an archive or a picture spells is chance.
      if (text && text->find('\0') == std::string::npos) learn_words(*text);
    }
  }

  // Whether set-up could have noticed that this file or folder exists, or that it doesn't.
  bool may_be_sought(std::string_view parent, std::string_view name, bool is_folder) const {
    const std::string path = std::string(parent).append(name);
    return inputs_.reads.folders.contains(std::string(parent)) || inputs_.outputs.contains(path) ||
           (is_folder && written_in_.contains(path + "/")) || is_mentioned(name) ||
           is_mentioned(name.substr(0, name.rfind('.'))) || (is_folder && visited_.contains(parent)) ||
           (!is_folder && (visited_.contains(parent) || inputs_.reads.listed_above(parent)) &&
            names_settings(name));
  }

 private:
  void learn_words(std::string_view text) {
    text_ += text.size();
    for_each_word(text, [&](std::string_view word) { words_.emplace(word); });
  }

  bool is_mentioned(std::string_view name) const {
    bool all = !name.empty();
    for_each_word(name, [&](std::string_view word) { all = all && words_.contains(std::string(word)); });
    return all || text_ > kMostText;
  }

  const Inputs& inputs_;
  std::unordered_set<std::string> words_;
  std::size_t text_ = 0;
  std::set<std::string, std::less<>> visited_;
  std::set<std::string, std::less<>> written_in_;
};

// Every git command reads these, to learn that it is in a repository.
bool tells_of_history(const std::string& path) {
  return path.starts_with(".git/") && path != ".git/config" && path != ".git/HEAD" &&
         path != ".git/config.lock" && !path.starts_with(".git/hooks/");
}

}  // namespace

Checkout::Checkout(clone::Repository& repository, std::string commit, const base::Path& tree)
    : repository(repository), commit(std::move(commit)), files(repository.entries(this->commit)) {
  const base::Fd git = base::open_file(tree / ".git", O_PATH | O_DIRECTORY);
  base::Hasher settings;
  base::Hasher history;
  history.update(this->commit);
  survey(git.get(), [&](const std::string& path, const struct stat& info) {
    // The index follows from the commit, but for its inodes and times.
    if (!S_ISREG(info.st_mode) || path == "index") return true;
    const std::string text = base::read_beneath(git.get(), path, base::kFileLimit).value_or("");
    (path == "config" ? settings : history).update(path + '\0' + text + '\0');
    return true;
  });
  git_settings = settings.hex();
  git_history = history.hex();
  unfetched = base::sha256_hex(base::join(repository.unfetched(files), std::string(1, '\0')));
}

Inputs::Found Inputs::in(const Checkout& checkout) const {
  const Reach reach(*this, checkout);
  Found found;
  base::Hasher digest;
  digest.update(checkout.unfetched);
  std::string_view previous;
  for (const auto& [name, entry] : checkout.files) {
    const std::string_view path = name;
    std::size_t start = 0;
    for (std::size_t end = 0; (end = path.find('/', start)) != std::string_view::npos; start = end + 1) {
      const std::string_view folder = path.substr(0, end + 1);
      if (!previous.starts_with(folder) &&
          reach.may_be_sought(path.substr(0, start), path.substr(start, end - start), true))
        digest.update(fmt::format("{}{}", folder, '\0'));
    }
    previous = path;
    // Neither following a symbolic link nor making a hard one is reported, but the second changes the file.
    // Attributes decide what a checkout makes of the others.
    const bool read = !reads.complete || reads.files.contains(name) || entry.mode == clone::Mode::link ||
                      outputs.contains(name) || path.substr(start) == ".gitattributes";
    if (!read && !reach.may_be_sought(path.substr(0, start), path.substr(start), false)) continue;
    digest.update(
        fmt::format("{:o} {} {}{}", static_cast<unsigned>(entry.mode), read ? entry.id : "", path, '\0'));
    if (entry.regular()) found.sources.push_back(name);
  }
  if (!reads.complete || reads.files.contains(".git/config")) digest.update(checkout.git_settings);
  if (!reads.complete || std::ranges::any_of(reads.files, tells_of_history) ||
      std::ranges::any_of(reads.folders, tells_of_history))
    digest.update(checkout.git_history);
  found.digest = digest.hex();
  return found;
}

}  // namespace bulkhead::runner
