#include "runner/fleet/members.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <optional>
#include <sstream>

#include <fmt/format.h>

#include "base/crypto.h"
#include "base/text_file.h"
#include "policy/halt.h"

namespace bulkhead::runner::fleet {
namespace {

using policy::UsageError;

constexpr std::size_t kLongestBranch = 255;
constexpr std::size_t kSlugLength = 48;
constexpr std::size_t kIdDigits = 10;
constexpr std::size_t kMostFaultsShown = 20;

bool is_branch_name(const std::string& name) {
  const auto holds = [&](std::string_view part) {
    return ("/" + name + "/").find(part) != std::string::npos;
  };
  return name.size() <= kLongestBranch && !name.starts_with('-') && base::printable(name) == name &&
         name.find_first_of("~^:?*[\\") == std::string::npos &&
         std::ranges::none_of(std::array{"..", "@{", "//", "/.", ".lock/"}, holds);
}

std::optional<Member> read_member_line(std::string_view line) {
  std::istringstream stream{std::string(base::without_bom(line))};
  base::Strings words;
  for (std::string word; stream >> word && !word.starts_with('#');) words.push_back(word);
  if (words.empty()) return std::nullopt;
  Member member{Remote::parse(words[0]), words.size() > 1 ? words[1] : ""};
  if (member.remote.identity().ends_with('/')) throw UsageError("the URL names a server, but no repository");
  if (words.size() > 2 || (words.size() == 2 && !is_branch_name(member.branch)))
    throw UsageError("only a branch's name, or a # comment, may follow the URL; write one repository a line");
  return member;
}

}  // namespace

std::string Member::id() const {
  const std::string identity = remote.identity();
  const std::string words = identity.substr(identity.find('/')) + " " + branch;
  std::string slug;
  for (const char letter : base::to_lower(words.substr(words.size() - std::min(words.size(), kSlugLength)))) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      slug += letter;
    } else if (!slug.empty() && !slug.ends_with('-')) {
      slug += '-';
    }
  }
  if (!slug.empty() && !slug.ends_with('-')) slug += '-';
  return slug + base::sha256_hex(identity + " " + branch).substr(0, kIdDigits);
}

MemberList read_members(std::string_view text, const std::string& name) {
  if (text.find('\0') != std::string_view::npos)
    throw UsageError(name + " is not UTF-8 text; save it as that");
  MemberList list;
  std::map<std::string, std::size_t> first_lines;
  base::Strings faults;
  const auto take = [&](std::string_view line, std::size_t number) {
    auto member = read_member_line(line);
    if (!member) return;
    const auto [first, is_new] = first_lines.try_emplace(member->id(), number);
    if (is_new) {
      list.members.push_back(std::move(*member));
    } else {
      list.repeats.push_back(
          fmt::format("{}:{}: left out, as it repeats line {}", name, number, first->second));
    }
  };
  std::size_t number = 0;
  for (const std::string_view line : base::file_lines(text)) {
    try {
      take(line, ++number);
    } catch (const UsageError& error) {
      faults.push_back(fmt::format("{}:{}: {}", name, number, error.what()));
    }
    if (faults.size() == kMostFaultsShown) throw UsageError(base::join(faults, "\n"));
    if (list.members.size() > kMostMembers)
      throw UsageError(
          fmt::format("{} has more than {} repositories; make several fleets", name, kMostMembers));
  }
  if (!faults.empty()) throw UsageError(base::join(faults, "\n"));
  if (list.members.empty()) throw UsageError(name + " names no repository; write one URL a line");
  return list;
}

std::string members_text(const std::vector<Member>& members) {
  std::string text;
  for (const auto& [remote, branch] : members)
    text += remote.url() + (branch.empty() ? "" : " ") + branch + "\n";
  return text;
}

}  // namespace bulkhead::runner::fleet
