#include "policy/formats/loopspec/outlets.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/json.h"
#include "policy/glob.h"

namespace bulkhead::policy::loopspec {
namespace {

constexpr std::size_t kMostChannels = 32;
const std::set<std::string> kActiveExtensions{"htm", "html", "xhtml", "svg", "xml"};
const std::set<std::string> kTextExtensions{"md", "markdown", "json", "txt", "log", "csv", "diff", "patch"};
const std::map<std::string, std::string_view> kImageSignatures{
    {"png", "\x89PNG"}, {"jpg", "\xff\xd8\xff"}, {"jpeg", "\xff\xd8\xff"}, {"gif", "GIF8"}, {"webp", "RIFF"}};

std::string extension_of(std::string_view path) {
  const std::size_t dot = path.rfind('.');
  return dot == std::string_view::npos ? "" : base::to_lower(path.substr(dot + 1));
}

bool stays_within_tree(std::string_view glob) {
  if (glob.empty() || glob.starts_with('/') || glob.starts_with('~') || glob.substr(1).starts_with(':'))
    return false;
  return std::ranges::none_of(
             glob, [](unsigned char letter) { return letter == '\\' || std::iscntrl(letter) != 0; }) &&
         std::ranges::none_of(base::split(glob, '/'),
                              [](std::string_view part) { return part == "." || part == ".."; });
}

bool is_sensitive(std::string_view path) {
  const std::string lower = base::to_lower(path);
  const auto parts = base::split(lower, '/');
  const auto named = [&](std::string_view word) { return parts.back().find(word) != std::string_view::npos; };
  return named("secret") || named("credential") || named("private-key") ||
         kActiveExtensions.contains(extension_of(lower)) ||
         std::ranges::any_of(parts, [](std::string_view part) {
           return part.starts_with(".env") || part == ".git" || part == "node_modules";
         });
}

bool is_channel_name(std::string_view name) {
  return !name.empty() && name.size() <= 64 && std::isalnum(static_cast<unsigned char>(name.front())) != 0 &&
         std::ranges::all_of(name, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter == '.' || letter == '_' || letter == '-';
         });
}

}  // namespace

Artifacts read_artifacts(const Field& field) {
  Artifacts artifacts;
  field.allow_keys({"include", "exclude", "max_files", "max_bytes"});
  std::set<std::string> seen;
  for (const Field& element : field["include"].elements()) {
    const std::string& glob = artifacts.include.emplace_back(element.text());
    if (!stays_within_tree(glob) || is_sensitive(glob)) {
      element.error("unsafe-artifact-include",
                    "must be a relative path that names no secret, dependency or active content");
    }
    if (!seen.insert(glob).second) element.error("duplicate-artifact-include", "repeats " + cite(glob));
  }
  if (field && seen.empty()) field["include"].error(kSchemaCode, "must list at least one glob");
  for (const Field& element : field["exclude"].elements()) {
    if (!stays_within_tree(artifacts.exclude.emplace_back(element.text())))
      element.error("unsafe-artifact-exclude", "must be a relative path without `.` or `..`");
  }
  if (field["max_files"]) artifacts.max_files = field["max_files"].integer(1, 10'000);
  if (field["max_bytes"]) artifacts.max_bytes = field["max_bytes"].integer(1, 1'000'000'000);
  return artifacts;
}

Notify read_notify(const Field& field) {
  if (!field) return {};
  field.allow_keys({"policy", "channels"});
  Notify notify{field["policy"] ? field["policy"].choice({"never", "always", "on-failure", "on-change"})
                                : "on-change"};
  std::set<std::string> seen;
  for (const Field& element : field["channels"].elements()) {
    const std::string name = element.text();
    if (!is_channel_name(name))
      element.error("unsafe-notify-channel", "must be a name, such as `ops`; the operator supplies its URL");
    if (!seen.insert(name).second) element.error("duplicate-notify-channel", "repeats " + cite(name));
    if (notify.policy != "never") notify.channels.push_back(name);
  }
  if (seen.size() > kMostChannels)
    field["channels"].error(kSchemaCode, "may list at most " + std::to_string(kMostChannels));
  return notify;
}

bool is_artifact(const Artifacts& artifacts, std::string_view path) {
  const auto matches = [&](const std::string& glob) { return glob_matches(glob, path); };
  const std::string extension = extension_of(path);
  return (kTextExtensions.contains(extension) || kImageSignatures.contains(extension)) &&
         !is_sensitive(path) && std::ranges::any_of(artifacts.include, matches) &&
         std::ranges::none_of(artifacts.exclude, matches);
}

bool suits_extension(std::string_view path, std::string_view bytes) {
  const std::string extension = extension_of(path);
  if (kImageSignatures.contains(extension)) return bytes.starts_with(kImageSignatures.at(extension));
  return extension == "json" ? base::Json::accept(bytes) : bytes.find('\0') == std::string_view::npos;
}

}  // namespace bulkhead::policy::loopspec
