#include "clone/source_repository.h"

#include <algorithm>

namespace bulkhead::clone {
namespace {

std::optional<std::string> answer(const base::Completed& completed) {
  if (completed.status != 0) return std::nullopt;
  return std::string(base::trim(completed.out));
}

}  // namespace

Location Location::of(const base::Path& top) {
  const std::string printed =
      require_success(Git::in_source(top).attempt({"rev-parse", "--git-dir", "--git-common-dir",
                                                   "--show-object-format", "--is-bare-repository"}),
                      "git can't use the repository at " + shown(top.native()));
  const auto fields = base::lines(printed);
  if (fields.size() != 4)
    refuse("the git directory of " + shown(top.native()) + " has a line break in its path; move it");
  const base::Path git_dir = std::filesystem::canonical(top / fields[0]);
  return {top, git_dir, std::filesystem::canonical(top / fields[1]),
          fields[2] == "sha256" ? ObjectFormat::sha256 : ObjectFormat::sha1,
          fields[3] == "true" || git_dir == top};
}

std::optional<std::string> Location::resolve(const std::string& name) const {
  // With a colon, git would look in the index.
  if (name.starts_with('-') || name.starts_with('^') || name.find(':') != std::string::npos)
    return std::nullopt;
  return answer(Git::in_source(top).attempt({"rev-parse", "--verify", "--quiet", name}));
}

std::string Location::current_branch() const {
  constexpr std::string_view kHeads = "refs/heads/";
  const auto ref = answer(Git::in_source(top).attempt({"symbolic-ref", "--quiet", "HEAD"}));
  return ref && ref->starts_with(kHeads) ? ref->substr(kHeads.size()) : "";
}

std::map<std::string, std::string> Location::settings(const std::string& key_regex) const {
  return parse_config_listing(Git::in_source(top).attempt({"config", "-z", "--get-regexp", key_regex}).out);
}

bool is_partial(const Location& source) {
  std::error_code absent;
  return std::ranges::any_of(std::filesystem::directory_iterator(source.common_dir / "objects/pack", absent),
                             [](const auto& file) { return file.path().extension() == ".promisor"; });
}

Borrower::Borrower(const Location& source, const base::Path& parent)
    : scratch_(std::filesystem::absolute(parent)), git_(Git::own(dir())) {
  init_git_dir(dir(), source.format);
  // Through a link, since a list of alternates can't hold every path.
  std::filesystem::create_directory_symlink(source.common_dir / "objects", dir() / "borrowed");
  base::write_file(dir() / "objects/info/alternates", "../borrowed\n");
  const std::string shallow = base::read_file_if_present(source.common_dir / "shallow").value_or("");
  if (!shallow.empty()) base::write_file(dir() / "shallow", shallow);
}

std::map<std::string, std::string> parse_config_listing(std::string_view listing) {
  std::map<std::string, std::string> settings;
  for (const std::string_view item : nul_terminated(listing)) {
    const std::size_t end = item.find('\n');
    settings[std::string(item.substr(0, end))] =
        end == std::string_view::npos ? "true" : item.substr(end + 1);
  }
  return settings;
}

}  // namespace bulkhead::clone
