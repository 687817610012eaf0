#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/json.h"
#include "policy/context.h"
#include "runner/context/relevance.h"

namespace bulkhead::runner {

// Markdown for untrusted text, in a fence that the text can't close.
std::string fenced(std::string_view text);

// A prompt as it is being put together. Whatever is added, it stays under its ceiling; where it can't, the
// result is a halt with context_budget_unsatisfiable.
class Page {
 public:
  explicit Page(const policy::ContextSettings& settings) : settings_(settings) {}

  // Keeps room for what someone else will add.
  void reserve(std::string_view text);
  void add(std::string_view text);
  // Its two ends, in at most `limit` tokens. Returns what was shown.
  std::string add_output(std::string_view heading, std::string_view output, std::uint64_t limit);
  // The same for what the agent can do without. It gets an eighth of the room at most.
  void add_if_room(std::string_view heading, std::string_view text);
  // Each is shown whole, shown in part or named. `turn` picks the part where the settings split the task.
  void add_files(clone::Repository& repository, const std::string& commit, std::vector<RelevantFile> files,
                 std::size_t turn);
  // Lists something that went into the text in the manifest.
  void cite(const std::string& path, std::string_view content, std::string_view why, std::string_view shown);

  const std::string& text() const { return text_; }
  std::uint64_t tokens() const { return tokens_; }
  std::uint64_t room() const { return settings_.max_tokens - tokens_; }
  const base::Json& manifest() const { return manifest_; }

 private:
  std::uint64_t cost(std::string_view text) const;
  std::optional<std::string> add_ends(std::string_view heading, std::string_view text, std::uint64_t limit);
  bool add_within(std::string_view text, std::uint64_t limit);
  bool add_excerpt(const RelevantFile& file, std::string_view content, std::uint64_t limit, std::size_t turn);

  const policy::ContextSettings& settings_;
  std::string text_;
  std::uint64_t tokens_ = 0;
  base::Json manifest_ = base::Json::array();
};

}  // namespace bulkhead::runner
