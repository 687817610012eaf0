#include "runner/context/page.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "policy/halt.h"
#include "runner/context/tokens.h"
#include "runner/record/outputs.h"
#include "runner/scan/source_text.h"
#include "zones/runtime.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kLeastOutputBytes = 32;
constexpr std::size_t kMostExcerptLines = 200;
// Less room than this is not worth reading a file for.
constexpr std::uint64_t kLeastFileTokens = 16;

std::string shown_path(const std::string& path) {
  return base::printable(fmt::format("{}/{}", zones::kWorkDir, path));
}

std::string file_section(const std::string& heading, const std::vector<std::string_view>& lines) {
  return fmt::format("\n### {}\n\n{}", heading,
                     fenced(base::printable(fmt::format("{}", fmt::join(lines, "\n")))));
}

std::string left_out_text(const base::Strings& paths, std::size_t named) {
  std::string text =
      fmt::format("\n{} relevant files are not shown{}\n", paths.size(), named == 0 ? "." : ":");
  for (std::size_t at = 0; at < named; ++at) text += "- " + shown_path(paths[at]) + "\n";
  return text;
}

[[noreturn]] void over_budget(const std::string& what, std::uint64_t max_tokens) {
  throw policy::Halt(
      policy::HaltReason::context_budget_unsatisfiable,
      fmt::format("{} can't be fitted into {} tokens; raise context.max_tokens, or --context-tokens", what,
                  max_tokens),
      policy::Limit::context);
}

}  // namespace

std::string fenced(std::string_view text) {
  std::size_t longest = 2;
  std::size_t run = 0;
  for (const char c : text) longest = std::max(longest, run = c == '`' ? run + 1 : 0);
  while (text.ends_with('\n')) text.remove_suffix(1);
  return fmt::format("{0}\n{1}\n{0}\n", std::string(longest + 1, '`'), text);
}

std::uint64_t Page::cost(std::string_view text) const {
  return estimate_tokens(text, settings_.chars_per_token);
}

void Page::reserve(std::string_view text) {
  if (cost(text) > room()) over_budget("the goal and its rules", settings_.max_tokens);
  tokens_ += cost(text);
}

void Page::add(std::string_view text) {
  reserve(text);
  text_ += text;
}

bool Page::add_within(std::string_view text, std::uint64_t limit) {
  if (cost(text) > std::min(limit, room())) return false;
  add(text);
  return true;
}

std::string Page::add_output(std::string_view heading, std::string_view output, std::uint64_t limit) {
  if (auto shown = add_ends(heading, output, limit)) return std::move(*shown);
  over_budget("the failure", settings_.max_tokens);
}

void Page::add_if_room(std::string_view heading, std::string_view text) {
  if (!base::trim(text).empty()) add_ends(heading, text, room() / 8);
}

std::optional<std::string> Page::add_ends(std::string_view heading, std::string_view text,
                                          std::uint64_t limit) {
  const auto most_bytes = static_cast<std::size_t>(static_cast<double>(limit) * settings_.chars_per_token);
  for (std::size_t bytes = most_bytes; bytes >= kLeastOutputBytes; bytes = bytes * 3 / 4) {
    std::string shown = base::printable(ends_of(text, bytes));
    if (add_within(std::string(heading) + fenced(shown), limit)) return shown;
  }
  return std::nullopt;
}

void Page::cite(const std::string& path, std::string_view content, std::string_view why,
                std::string_view shown) {
  manifest_.push_back(
      {{"path", path}, {"sha256", base::sha256_hex(content)}, {"why", why}, {"shown", shown}});
}

bool Page::add_excerpt(const RelevantFile& file, std::string_view content, std::uint64_t limit,
                       std::size_t turn) {
  const auto lines = base::lines(content);
  for (std::size_t count = std::min(lines.size(), kMostExcerptLines); count > 0; count /= 2) {
    const std::size_t around = std::min(file.line - std::min(file.line, count / 2 + 1), lines.size() - count);
    const std::size_t first = (around + turn * count) % lines.size();
    const std::size_t end = std::min(first + count, lines.size());
    const std::string heading =
        fmt::format("{}, lines {}-{} of {}", shown_path(file.path), first + 1, end, lines.size());
    const std::vector part(lines.begin() + static_cast<std::ptrdiff_t>(first),
                           lines.begin() + static_cast<std::ptrdiff_t>(end));
    if (add_within(file_section(heading, part), limit)) return true;
  }
  return false;
}

void Page::add_files(clone::Repository& repository, const std::string& commit,
                     std::vector<RelevantFile> files, std::size_t turn) {
  if (files.empty()) return;
  if (settings_.overflow != "split_task") turn = 0;
  std::ranges::rotate(files, files.begin() + static_cast<std::ptrdiff_t>(turn % files.size()));
  add("\n## Relevant files\n");
  base::Strings left_out;
  for (const auto& file : files) left_out.push_back(file.path);
  // Room to say what is missing, so that nothing is dropped in silence.
  const std::uint64_t kept = std::clamp(room() / 8, cost(left_out_text(left_out, 0)),
                                        cost(left_out_text(left_out, left_out.size())));
  left_out.clear();

  for (const auto& file : files) {
    const std::string content = repository.read(commit, file.path, kSourceLimit).value_or("");
    const std::uint64_t limit = room() - std::min(room(), kept);
    const bool is_text = content.find('\0') == std::string::npos;
    const bool has_room = is_text && limit >= kLeastFileTokens;
    const bool may_fit =
        static_cast<double>(content.size()) <= static_cast<double>(limit) * settings_.chars_per_token;
    if (has_room && may_fit && add_within(file_section(shown_path(file.path), base::lines(content)), limit)) {
      cite(file.path, content, file.why, "whole");
    } else if (is_text && settings_.overflow == "escalate") {
      over_budget(file.path, settings_.max_tokens);
    } else if (has_room && add_excerpt(file, content, &file == &files.back() ? limit : limit / 2, turn)) {
      cite(file.path, content, file.why, "part");
    } else {
      cite(file.path, content, file.why, "no");
      left_out.push_back(file.path);
    }
  }
  if (left_out.empty()) return;
  std::size_t named = left_out.size();
  while (named > 0 && cost(left_out_text(left_out, named)) > room()) named /= 2;
  add(left_out_text(left_out, named));
}

}  // namespace bulkhead::runner
