#include "clone/known_refs.h"

#include <algorithm>
#include <array>
#include <set>

#include "clone/source_repository.h"
#include "clone/store.h"

namespace bulkhead::clone {
namespace {

// This line, the branch, then a line for each ref: its name, a space, and an id or another ref's name.
constexpr std::string_view kRefsVersion = "bulkhead refs 1";
constexpr const char* kRefsFile = "known-refs";
constexpr std::string_view kLocalBranches = "refs/heads/";
constexpr std::string_view kRemoteBranches = "refs/remotes/";
constexpr std::array<std::string_view, 6> kUsualBases{"main", "master", "trunk", "develop", "dev", "next"};
// Each may cost a walk through the history, and a maintainer may have hundreds of remotes.
constexpr std::size_t kMostForkPoints = 16;

struct ListedRef {
  std::string name;
  std::string id;
  std::string alias_of;
};

std::vector<ListedRef> list_refs(const Location& source) {
  const std::string listing =
      require_success(Git::in_source(source.top)
                          .attempt({"for-each-ref", "--format=%(refname) %(objectname) %(symref)",
                                    "refs/heads", "refs/remotes", "refs/tags"}),
                      "could not list the branches and tags of " + shown(source.top.native()));
  std::vector<ListedRef> refs;
  for (const std::string_view line : base::lines(listing)) {
    const auto words = base::split(line, ' ');
    if (words.size() == 3)
      refs.push_back({std::string(words[0]), std::string(words[1]), std::string(words[2])});
  }
  return refs;
}

class RefTaker {
 public:
  RefTaker(const Location& source, Store& store)
      : source_(source), store_(store), borrower_(source, store.dir), listed_(list_refs(source)) {}

  KnownRefs take() {
    known_.branch = store_.origin.branch.empty() ? branch_for_bare_commit() : store_.origin.branch;
    take_tags();
    take_base_branches();
    return std::move(known_);
  }

 private:
  // The newest commit that both `tip` and the run's commit reach, or nothing.
  std::string fork_point(const std::string& tip) {
    if (store_.objects.header(tip)) return tip;
    if (const auto known = fork_points_.find(tip); known != fork_points_.end()) return known->second;
    if (fork_points_.size() == kMostForkPoints) return "";
    const base::Completed found = borrower_.git().attempt({"merge-base", store_.origin.source_commit, tip});
    return fork_points_[tip] = found.status == 0 ? base::trim(found.out) : "";
  }

  // `replay` names a commit by its id, and its check must see the branch that the run saw.
  std::string branch_for_bare_commit() {
    const std::string checked_out = source_.current_branch();
    const auto ref = std::ranges::find(listed_, std::string(kLocalBranches) + checked_out, &ListedRef::name);
    return ref != listed_.end() && fork_point(ref->id) == store_.origin.source_commit ? checked_out : "";
  }

  void take_tags() {
    std::vector<const ListedRef*> tags;
    std::string questions;
    for (const ListedRef& ref : listed_) {
      if (!ref.name.starts_with("refs/tags/")) continue;
      tags.push_back(&ref);
      questions += ref.id + "^{commit}\n";
    }
    if (tags.empty()) return;
    // Either git answers each line with a commit's id, or with more words if it has no such commit.
    const base::Strings ask{"cat-file", "--buffer", "--batch-check=%(objectname)"};
    const std::string answers = store_.git.output(ask, borrower_.git().output(ask, questions));
    const auto commits = base::lines(answers);
    base::Strings annotated;
    for (std::size_t at = 0; at < tags.size(); ++at) {
      if (commits.at(at).find(' ') != std::string_view::npos) continue;
      known_.ids[tags[at]->name] = tags[at]->id;
      if (tags[at]->id != commits[at]) annotated.push_back(tags[at]->id);
    }
    if (!annotated.empty()) copy_tag_objects(std::move(annotated));
  }

  // A tag may name another tag.
  void copy_tag_objects(base::Strings ids) {
    constexpr std::string_view kObject = "object ";
    ObjectStore theirs(borrower_.dir(), source_.format);
    std::set<std::string> wanted;
    while (!ids.empty()) {
      base::Strings inner;
      theirs.read_each("tag", ids, [&](std::size_t index, std::optional<Content> tag) {
        if (!tag || !wanted.insert(ids[index]).second) return;
        const std::string text = std::move(*tag).whole();
        const std::size_t end = text.find('\n');
        if (end == text.find("\ntype tag\n"))
          inner.push_back(text.substr(kObject.size(), end - kObject.size()));
      });
      ids = std::move(inner);
    }
    borrower_.git().output(
        {"pack-objects", "--quiet", "--window=0", "--no-reuse-delta", store_.dir / "objects/pack/pack"},
        base::join({wanted.begin(), wanted.end()}, "\n") + "\n");
  }

  // What work is compared with: the usual names, each remote's default branch, and this branch's upstream.
  // Even the names of other branches stay behind.
  std::set<std::string> names_of_bases() const {
    std::set<std::string> names(kUsualBases.begin(), kUsualBases.end());
    for (const ListedRef& ref : listed_) {
      if (ref.name.ends_with("/HEAD")) names.insert(short_name(ref.alias_of));
    }
    auto settings = source_.settings(R"(^branch\..*\.merge$)");
    names.insert({known_.branch, short_name(settings["branch." + known_.branch + ".merge"])});
    names.erase("");
    return names;
  }

  // Without refs/heads/ or refs/remotes/REMOTE/. Empty for what is no branch.
  static std::string short_name(const std::string& ref) {
    if (ref.starts_with(kLocalBranches)) return ref.substr(kLocalBranches.size());
    const std::size_t slash = ref.find('/', kRemoteBranches.size());
    return ref.starts_with(kRemoteBranches) && slash != std::string::npos ? ref.substr(slash + 1) : "";
  }

  // A branch that has moved on stands where the run's commit left it. That is all that `BASE...` asks.
  void take_base_branches() {
    const std::set<std::string> bases = names_of_bases();
    std::vector<ListedRef> branches;
    std::ranges::copy_if(listed_, std::back_inserter(branches), [&](const ListedRef& ref) {
      return bases.contains(short_name(ref.name)) && ref.name != std::string(kLocalBranches) + known_.branch;
    });
    // The likeliest come first, in case there are too many.
    std::ranges::partition(branches, [](const ListedRef& ref) {
      return ref.name.starts_with(kLocalBranches) || ref.name.starts_with("refs/remotes/origin/") ||
             ref.name.starts_with("refs/remotes/upstream/");
    });
    for (const ListedRef& ref : branches) {
      // The store lacks a partial clone's earlier commits.
      if (const std::string id = fork_point(ref.id); !id.empty() && store_.objects.header(id))
        known_.ids[ref.name] = id;
    }
    for (const ListedRef& ref : listed_) {
      if (short_name(ref.name) == "HEAD" && known_.ids.contains(ref.alias_of))
        known_.aliases[ref.name] = ref.alias_of;
    }
  }

  const Location& source_;
  Store& store_;
  const Borrower borrower_;
  const std::vector<ListedRef> listed_;
  std::map<std::string, std::string> fork_points_;  // by tip
  KnownRefs known_;
};

}  // namespace

KnownRefs KnownRefs::take(const Location& source, Store& store) {
  return RefTaker(source, store).take();
}

KnownRefs KnownRefs::load(const Store& store) {
  KnownRefs known;
  if (!store.origin.branch.empty()) known.branch = store.origin.branch;
  const std::string text = base::read_file_if_present(store.dir / kRefsFile).value_or("");
  const auto lines = base::split(text, '\n');
  if (lines.size() < 2 || lines[0] != kRefsVersion) return known;
  known.branch = lines[1];
  for (std::size_t at = 2; at < lines.size(); ++at) {
    const auto words = base::split(lines[at], ' ');
    if (words.size() != 2) continue;
    (words[1].starts_with("refs/") ? known.aliases : known.ids).emplace(words[0], words[1]);
  }
  return known;
}

void KnownRefs::save(const Store& store) const {
  std::string text = std::string(kRefsVersion) + "\n" + branch + "\n";
  for (const auto* refs : {&ids, &aliases}) {
    for (const auto& [name, target] : *refs) text += name + " " + target + "\n";
  }
  base::write_file_atomically(store.dir / kRefsFile, text);
}

}  // namespace bulkhead::clone
