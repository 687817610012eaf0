// Commits that are made from other commits, and not from a work tree.

#include <ctime>
#include <unordered_set>

#include "clone/repository.h"
#include "clone/store.h"

namespace bulkhead::clone {
namespace {

constexpr std::string_view kParentLine = "parent ";

base::Strings parents_in(std::string_view commit_text) {
  base::Strings parents;
  for (const std::string_view line : base::lines(commit_text.substr(0, commit_text.find("\n\n")))) {
    if (line.starts_with(kParentLine)) parents.emplace_back(line.substr(kParentLine.size()));
  }
  return parents;
}

// Nothing for what can't be taken apart by lines. A missing file has none.
std::optional<std::string> text_of(Store& store, const std::optional<Entry>& entry) {
  constexpr std::size_t kLargestText = 16 << 20;
  if (!entry) return "";
  const auto header = entry->regular() ? store.objects.header(entry->id) : std::nullopt;
  if (!header || header->size > kLargestText) return std::nullopt;
  std::string text = store.objects.read("blob", entry->id);
  return text.find('\0') == std::string::npos ? std::optional(std::move(text)) : std::nullopt;
}

// A version on the way from one end of `lasting` to the other, with only the lines that one of those has.
std::optional<Entry> with_lasting_lines(Store& store, const std::optional<Entry>& version,
                                        const Difference& lasting) {
  if (!version || version == lasting.after) return version;
  const auto text = text_of(store, version);
  const auto first = text_of(store, lasting.before);
  const auto last = text_of(store, lasting.after);
  if (!text || !first || !last) return lasting.before;
  std::unordered_set<std::string_view> known;
  for (const auto* end : {&*first, &*last}) {
    for (const std::string_view line : base::split(*end, '\n')) known.insert(line);
  }
  base::Strings kept;
  for (const std::string_view line : base::split(*text, '\n')) {
    if (line.empty() || known.contains(line)) kept.emplace_back(line);
  }
  return Entry{version->mode, store.objects.write("blob", base::join(kept, "\n"))};
}

}  // namespace

std::string Repository::compose(const std::string& commit, const std::map<std::string, Replacement>& paths) {
  Trees& trees = store_->trees;
  Edits edits;
  for (const auto& [path, replacement] : paths) {
    if (!replacement.commit.empty()) {
      const auto entry = trees.find(replacement.commit, path);
      edits[path] = entry && entry->mode == Mode::folder ? std::nullopt : entry;
      continue;
    }
    const auto present = trees.find(commit, path);
    edits[path] = {present && present->regular() ? present->mode : Mode::file,
                   store_->objects.write("blob", replacement.text)};
  }
  return trees.commit_tree(trees.tree_with(commit, edits), {commit}, "An experiment", std::time(nullptr));
}

std::string Repository::without_passing_files(const std::string& commit) {
  Store& store = *store_;
  const std::string& baseline = base_commit();
  if (commit == baseline || parents_in(store.objects.read("commit", commit)) == base::Strings{baseline})
    return commit;

  const std::string listing =
      store.git.output({"rev-list", "--reverse", "--topo-order", commit, "^" + baseline});
  // A follow-up may have undone all that led to its baseline.
  if (listing.empty()) return commit;
  const Differences lasting = store.trees.compare(baseline, commit);
  std::map<std::string, std::string> rewritten;
  for (const std::string_view line : base::lines(listing)) {
    const std::string old(line);
    Edits undone;
    for (const auto& [path, difference] : store.trees.compare(baseline, old)) {
      const auto whole = lasting.find(path);
      const auto kept = whole == lasting.end() ? difference.before
                                               : with_lasting_lines(store, difference.after, whole->second);
      if (kept != difference.after) undone[path] = kept;
    }
    // With the same tree and parents, the same text gives the same commit again.
    const std::string text = store.objects.read("commit", old);
    std::string head = "tree " + store.trees.tree_with(old, undone) + "\n";
    for (const std::string& parent : parents_in(text))
      head.append(kParentLine).append(rewritten.try_emplace(parent, parent).first->second).append("\n");
    rewritten[old] = store.objects.write("commit", head + text.substr(text.find("\nauthor ") + 1));
  }
  return rewritten.at(commit);
}

}  // namespace bulkhead::clone
