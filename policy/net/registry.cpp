#include "policy/net/registry.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <vector>

#include "base/text.h"
#include "policy/halt.h"

namespace bulkhead::policy {
namespace {

using Layout = Registry::Layout;
using Segments = std::span<const std::string_view>;

// A name must reach the registry, so it can carry data there. These keep that as little as real names allow.
constexpr std::size_t kLongestPath = 512;
constexpr std::size_t kLongestName = 214;
constexpr std::size_t kLongestVersion = 128;
constexpr std::size_t kDeepestPath = 16;
constexpr std::size_t kDeepestGemFolder = 5;

bool is_made_of(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char c) {
    return (c < 0x80 && std::isalnum(c) != 0) || marks.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

// A leading hyphen marks a registry's own API, which has the user's name and tokens.
bool is_package(std::string_view text) {
  return text.size() <= kLongestName && is_made_of(text, "._-") && !text.starts_with('-');
}

bool is_release(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  return text.size() <= kLongestVersion && is_made_of(text, "._-+!") &&
         std::isdigit(static_cast<unsigned char>(text.front())) != 0;
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

// Takes the first of the endings that the text has off it.
bool cut_ending(std::string_view& text, std::initializer_list<std::string_view> endings) {
  const auto* ending = std::ranges::find_if(endings, [&](auto one) { return text.ends_with(one); });
  if (ending != endings.end()) text.remove_suffix(ending->size());
  return ending != endings.end();
}

// NAME-VERSION and an ending.
bool is_archive(std::string_view file, std::initializer_list<std::string_view> endings) {
  if (!cut_ending(file, endings)) return false;
  for (auto at = file.find('-'); at != std::string_view::npos; at = file.find('-', at + 1)) {
    if (is_package(file.substr(0, at)) && is_release(file.substr(at + 1))) return true;
  }
  return false;
}

bool is_exactly(Segments path, std::initializer_list<std::string_view> words) {
  return std::ranges::equal(path, words);
}

bool is_scope(std::string_view text) {
  return text.starts_with('@') && is_package(text.substr(1));
}

// A path as seen from a registry's URL.
struct Whereabouts {
  Segments whole;
  std::optional<Segments> inside;  // what follows the URL
  std::optional<Segments> beside;  // what follows the URL's parent
};

bool is_npm_tarball(Segments path) {
  std::string_view file = path.back();
  path = path.first(path.size() - 1);
  // Some registries repeat the scope before the file's name.
  if (!path.empty() && is_scope(path.back())) path = path.first(path.size() - 1);
  if (path.size() < 2 || path.back() != "-" || !cut_ending(file, {".tgz"})) return false;
  const std::string_view name = path[path.size() - 2];
  return is_package(name) && file.starts_with(std::string(name) + "-") &&
         is_release(file.substr(name.size() + 1));
}

bool fits_npm(const Whereabouts& at) {
  if (is_npm_tarball(at.whole)) return true;
  // GitHub's tarballs.
  if (at.whole.size() == 5 && at.whole[0] == "download" && is_scope(at.whole[1]))
    return is_package(at.whole[2]) && is_release(at.whole[3]) && is_package(at.whole[4]);
  if (!at.inside) return false;
  Segments path = *at.inside;
  if (is_exactly(path, {"-", "npm", "v1", "keys"})) return true;
  if (is_scope(path.front())) path = path.subspan(1);
  if (path.empty() || !is_package(path.front())) return false;
  return path.size() == 1 || (path.size() == 2 && (is_release(path[1]) || path[1] == "latest"));
}

bool fits_pypi(const Whereabouts& at) {
  if (at.inside && is_package(at.inside->front())) {
    const Segments rest = at.inside->subspan(1);
    if (rest.empty() || is_exactly(rest, {""})) return true;
  }
  if (const auto& path = at.beside; path && path->size() >= 3 && path->front() == "pypi") {
    const bool of_release = path->size() == 4 && is_release((*path)[2]);
    if (path->back() == "json" && is_package((*path)[1]) && (path->size() == 3 || of_release)) return true;
  }
  std::string_view file = at.whole.back();
  cut_ending(file, {".metadata"});
  // A forge that hosts an index also serves archives of private repositories, to the same login.
  const bool among_packages = at.beside || std::ranges::any_of(at.whole, [](std::string_view segment) {
                                return is_one_of(segment, {"pypi", "packages", "+f"});
                              });
  return among_packages && is_archive(file, {".whl", ".tar.gz", ".zip", ".tar.bz2", ".tgz"});
}

bool fits_crates(const Whereabouts& at) {
  const Segments whole = at.whole;
  if (is_archive(whole.back(), {".crate"})) return true;
  if (whole.size() >= 3 && whole.back() == "download")
    return is_package(whole[whole.size() - 3]) && is_release(whole[whole.size() - 2]);
  if (!at.inside) return false;
  const std::string_view name = at.inside->back();
  if (is_exactly(*at.inside, {"config.json"})) return true;
  if (!is_package(name)) return false;
  if (name.size() <= 2) return is_exactly(*at.inside, {name.size() == 1 ? "1" : "2", name});
  if (name.size() == 3) return is_exactly(*at.inside, {"3", name.substr(0, 1), name});
  return is_exactly(*at.inside, {name.substr(0, 2), name.substr(2, 2), name});
}

bool fits_go_checksums(Segments path) {
  if (path.size() == 1) return is_one_of(path.front(), {"latest", "supported"});
  if (path.front() == "tile") {
    return std::ranges::all_of(path.subspan(1), [](std::string_view part) {
      return part == "data" || (part.size() <= 6 && part.find_first_not_of("0123456789x.p") == part.npos);
    });
  }
  const auto mark = path.back().find('@');
  return path.front() == "lookup" && mark != std::string_view::npos &&
         is_release(path.back().substr(mark + 1));
}

bool fits_go(Segments path) {
  if (path.size() >= 3 && path.front() == "sumdb") return fits_go_checksums(path.subspan(2));
  if (path.size() >= 2 && path.back() == "@latest") return true;
  if (path.size() < 3 || path[path.size() - 2] != "@v") return false;
  std::string_view file = path.back();
  // `go get` may ask what a branch or a commit comes to.
  return file == "list" || file.ends_with(".info") ||
         (cut_ending(file, {".mod", ".zip"}) && is_release(file));
}

bool fits_maven(Segments path) {
  std::string_view file = path.back();
  cut_ending(file, {".sha1", ".md5", ".sha256", ".sha512", ".asc"});
  if (file == "maven-metadata.xml") return path.size() >= 2;
  if (path.size() == 2) return path.front() == ".meta" && file == "prefixes.txt";
  if (path.size() < 4) return false;
  std::string_view version = path[path.size() - 2];
  // A snapshot's files have a time in that word's place.
  cut_ending(version, {"SNAPSHOT"});
  return file.starts_with(std::string(path[path.size() - 3]) + "-" + std::string(version));
}

bool fits_gems(Segments path) {
  const std::string_view file = path.back();
  const Segments folder = path.first(path.size() - 1);
  if (folder.empty()) {
    return is_one_of(file,
                     {"versions", "names", "specs.4.8.gz", "latest_specs.4.8.gz", "prerelease_specs.4.8.gz"});
  }
  return (is_exactly(folder, {"info"}) && is_package(file)) ||
         (is_exactly(folder, {"gems"}) && is_archive(file, {".gem"})) ||
         (is_exactly(folder, {"quick", "Marshal.4.8"}) && is_archive(file, {".gemspec.rz"})) ||
         is_exactly(path, {"api", "v1", "dependencies"});
}

bool fits_gems_in_any_folder(Segments path) {
  for (std::size_t depth = 0; depth < path.size() && depth <= kDeepestGemFolder; ++depth) {
    if (fits_gems(path.subspan(depth))) return true;
  }
  return false;
}

bool fits_gradle_releases(Segments path) {
  std::string_view file = path.back();
  cut_ending(file, {".sha256"});
  return path.size() == 1 && file.starts_with("gradle-") && is_archive(file, {"-bin.zip", "-all.zip"});
}

bool fits_layout(Layout layout, const Whereabouts& at) {
  switch (layout) {
    case Layout::npm:
      return fits_npm(at);
    case Layout::pypi:
      return fits_pypi(at);
    case Layout::crates:
      return fits_crates(at);
    case Layout::go:
      return at.inside && fits_go(*at.inside);
    case Layout::go_checksums:
      return at.inside && fits_go_checksums(*at.inside);
    case Layout::maven:
      return at.inside && fits_maven(*at.inside);
    case Layout::gradle_releases:
      return at.inside && fits_gradle_releases(*at.inside);
    case Layout::gems:
      return at.inside && fits_gems(*at.inside);
    case Layout::gems_in_any_folder:
      return at.inside && fits_gems_in_any_folder(*at.inside);
    case Layout::storage:
      break;
  }
  return false;
}

// Bundler's older way to resolve is the only download that has a query.
bool fits_query(Layout layout, std::string_view path, std::string_view query) {
  constexpr std::string_view kGems = "?gems=";
  constexpr std::size_t kMostGems = 100;
  if (query.empty()) return true;
  const bool of_gems = layout == Layout::gems || layout == Layout::gems_in_any_folder;
  if (!of_gems || !path.ends_with("/api/v1/dependencies") || !query.starts_with(kGems)) return false;
  const std::string list = percent_decoded(query.substr(kGems.size()));
  const auto gems = base::split(list, ',');
  return gems.size() <= kMostGems && std::ranges::all_of(gems, is_package);
}

// No dot segment, no parameter, and nothing that a server could decode a second time.
bool is_plain_path(Segments path) {
  const auto is_plain = [](std::string_view segment) {
    return is_made_of(segment, "._-+@!~") && segment.find_first_not_of('.') != std::string_view::npos;
  };
  return path.size() <= kDeepestPath && std::ranges::all_of(path.first(path.size() - 1), is_plain) &&
         (path.back().empty() || is_plain(path.back()));
}

std::string_view parent_folder(std::string_view folder) {
  return folder.size() == 1 ? folder : folder.substr(0, folder.rfind('/', folder.size() - 2) + 1);
}

std::optional<Segments> beneath_folder(Segments path, std::string_view folder) {
  const std::string decoded = percent_decoded(folder.substr(1));
  std::vector<std::string_view> prefix = base::split(decoded, '/');
  prefix.pop_back();
  if (path.size() <= prefix.size() || !std::ranges::equal(path.first(prefix.size()), prefix))
    return std::nullopt;
  return path.subspan(prefix.size());
}

Url parse_registry_url(const std::string& text) {
  auto url = Url::parse(text);
  if (!url || !url->target.ends_with('/')) throw UsageError("a registry's URL is malformed");
  return std::move(*url);
}

}  // namespace

RegistryRule::RegistryRule(const Registry& registry)
    : layout_(registry.layout),
      asked_(parse_registry_url(registry.url)),
      source_(parse_registry_url(registry.source)),
      is_own_(registry.is_own) {}

std::optional<Download> RegistryRule::admit(std::string_view target) const {
  const std::string_view path = target.substr(0, target.find('?'));
  if (!path.starts_with('/') || path.size() > kLongestPath) return std::nullopt;
  const std::string decoded = percent_decoded(path.substr(1));
  const std::vector<std::string_view> segments = base::split(decoded, '/');
  if (segments.empty()) return std::nullopt;
  const Whereabouts at{segments, beneath_folder(segments, asked_.target),
                       beneath_folder(segments, parent_folder(asked_.target))};
  // The registry's own folder is the user's to spell.
  if (!is_plain_path(at.inside.value_or(at.beside.value_or(at.whole))) || !fits_layout(layout_, at) ||
      !fits_query(layout_, path, target.substr(path.size()))) {
    return std::nullopt;
  }

  Download download{source_, source_.text(), asked_.text() != source_.text()};
  std::string_view from = asked_.target;
  std::string_view to = source_.target;
  if (!target.starts_with(from)) {
    from = parent_folder(from);
    to = parent_folder(to);
  }
  if (download.relocated && !target.starts_with(from)) return std::nullopt;
  download.url.target =
      download.relocated ? std::string(to).append(target.substr(from.size())) : std::string(target);
  return download;
}

}  // namespace bulkhead::policy
