#include "runner/context/relevance.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "policy/context.h"
#include "runner/scan/source_text.h"
#include "zones/runtime.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kMostFiles = 200;

// As in calc.c:12, calc.ts(12,5), calc.sh: 12 and Python's "calc.py", line 12.
std::size_t line_number_at(std::string_view text) {
  for (const std::string_view lead : {"\", line ", ": line ", ": ", ":", "("}) {
    if (!text.starts_with(lead)) continue;
    std::size_t number = 0;
    const std::string_view digits = text.substr(lead.size());
    std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), number);
    return number;
  }
  return 0;
}

class Finder {
 public:
  Finder(clone::Repository& repository, SourceGraph& graph, const Clues& clues)
      : repository_(repository), graph_(graph), clues_(clues) {}

  void add_included(const std::string& why) {
    for (const auto& path : clues_.include) add_if_present(from_start(path), why);
  }

  void add_named_and_changed(const std::string& why) {
    constexpr std::string_view kSeparators = " \t\n\"'`()[]<>:,;=";
    std::set<std::string_view> tried;
    for (std::string_view text = clues_.failure; !text.empty();
         text.remove_prefix(std::min<std::size_t>(1, text.size()))) {
      const std::string_view word = text.substr(0, text.find_first_of(kSeparators));
      text.remove_prefix(word.size());
      if (word.find('.') != std::string_view::npos && tried.insert(word).second) {
        add_named(std::string(word), why, line_number_at(text));
      }
    }
    for (const auto& path : clues_.changed) add_if_present(path, why);
  }

  void add_import_closure(const std::string& why) {
    // The list grows as it is walked.
    for (std::size_t walked = 0; walked != files_.size();) {
      for (const auto& path : graph_.imports(files_[walked++].path)) add(path, why);
    }
  }

  void add_neighbours(const std::string& why) {
    base::Strings paths;
    for (const auto& file : files_) paths.push_back(file.path);
    for (const auto& path : paths) {
      for (const auto& imported : graph_.imports(path)) add(imported, why);
    }
    for (const auto& path : graph_.importers(paths)) add(path, why);
  }

  std::vector<RelevantFile> take() { return std::move(files_); }

 private:
  std::string from_start(const std::string& path) const {
    const std::string work = std::string(zones::kWorkDir) + "/";
    const auto top = path.find(work);
    return (top == std::string::npos ? base::Path(clues_.subdir) / path
                                     : base::Path(path.substr(top + work.size())))
        .lexically_normal();
  }

  void add_named(const std::string& word, const std::string& why, std::size_t line) {
    if (add_if_present(from_start(word), why, line) || line == 0 || !is_source_file(word)) return;
    // Go and Java name a file without its folders. A log from elsewhere has other folders in front.
    for (std::string tail = word; tail.find('/') != std::string::npos;) {
      tail.erase(0, tail.find('/') + 1);
      if (tail.find('/') != std::string::npos && add_if_present(tail, why, line)) return;
    }
    for (const auto& path : graph_.ending_with(word)) add(path, why, line);
  }

  bool add_if_present(const std::string& path, const std::string& why, std::size_t line = 0) {
    if (files_.size() >= kMostFiles || seen_.contains(path)) return true;
    if (!repository_.read(clues_.commit, path, kSourceLimit)) return false;
    add(path, why, line);
    return true;
  }

  void add(const std::string& path, const std::string& why, std::size_t line = 0) {
    if (files_.size() < kMostFiles && seen_.insert(path).second) files_.push_back({path, why, line});
  }

  clone::Repository& repository_;
  SourceGraph& graph_;
  const Clues& clues_;
  std::vector<RelevantFile> files_;
  std::set<std::string> seen_;
};

}  // namespace

std::vector<RelevantFile> relevant_files(clone::Repository& repository, SourceGraph& graph,
                                         const Clues& clues, const base::Strings& tiers) {
  graph.move_to(clues.commit);
  Finder finder(repository, graph, clues);
  finder.add_included("include");
  // The wider tiers start from this one's files.
  finder.add_named_and_changed(policy::kContextTiers[0]);
  for (const auto& tier : tiers) {
    if (tier == policy::kContextTiers[1]) finder.add_import_closure(tier);
    if (tier == policy::kContextTiers[2]) finder.add_neighbours(tier);
  }
  return finder.take();
}

}  // namespace bulkhead::runner
