#include "runner/session/loop_file/loop_file.h"

#include <fcntl.h>

#include <algorithm>
#include <system_error>

#include "base/crypto.h"
#include "clone/source.h"
#include "runner/session/loop_file/presets.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kMostProblemsShown = 20;

// A loop file is untrusted, and what it names may end up in a prompt.
policy::NeighbourReader neighbours_of(const base::Path& file) {
  const base::Path folder = file.parent_path();
  base::Path root = clone::find_top(folder);
  if (root.empty()) root = folder;
  return [folder, root](const std::string& name) -> std::optional<std::string> {
    const base::Path relative = (folder / name).lexically_normal().lexically_relative(root);
    if (name.find('\0') != std::string::npos || std::ranges::find(relative, ".git") != relative.end())
      return std::nullopt;
    const base::Fd dir = base::open_file(root, O_PATH | O_DIRECTORY);
    return base::read_beneath(dir.get(), relative, policy::kLoopFileLimit);
  };
}

// Findings quote the file, and others may read them in a CI log. A stranger's repository must not get a file
// of the host's quoted by linking to it.
void require_no_stray_link(const LoopFile& file) {
  if (!policy::has_errors(file.reading.diagnostics) || !is_symlink(file.path)) return;
  if (clone::find_top(file.path.parent_path()).empty()) return;
  const base::Path target = file.path.parent_path() / read_symlink(file.path);
  throw policy::Halt(policy::HaltReason::workspace_invalid,
                     file.shown + " is a link to " + target.string() +
                         ", which is no valid loop file; `bulkhead validate` with that path says why");
}

std::string exact_pattern(const std::string& path) {
  std::string pattern = "/";
  for (const char letter : path) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

}  // namespace

LoopFile open_loop_file(const std::string& path) {
  LoopFile file{.shown = path};
  const auto unreadable = [&](const std::string& why) {
    return policy::Halt(policy::HaltReason::workspace_invalid,
                        "can't read the loop file " + path + ": " + why);
  };
  std::string text;
  try {
    text = base::read_file(path, policy::kLoopFileLimit);
    const base::Path whole = std::filesystem::absolute(path);
    file.path = canonical(whole.parent_path()) / whole.filename();
  } catch (const std::system_error& error) {
    throw unreadable(error.code().message());
  } catch (const std::length_error&) {
    throw unreadable("it is larger than " + policy::format_size(policy::kLoopFileLimit));
  }
  file.sha256 = base::sha256_hex(text);
  file.reading = policy::read_loop_file(file.path.filename(), text, neighbours_of(file.path), open_preset);
  require_no_stray_link(file);
  return file;
}

void fetch_presets(LoopFile& file, const std::function<void(const std::vector<policy::Request>&)>& consent) {
  // A preset's steps may use others.
  for (;; file = open_loop_file(file.shown)) {
    std::vector<policy::Request> presets = file.reading.requests;
    std::erase_if(presets,
                  [](const auto& request) { return request.kind != policy::Request::Kind::loop_preset; });
    const auto is_here = [](const policy::Request& preset) { return open_preset(preset.value) != nullptr; };
    if (std::ranges::all_of(presets, is_here)) return;
    consent(presets);
    for (const policy::Request& preset : presets) {
      if (!is_here(preset)) fetch_preset(preset.value);
    }
  }
}

void LoopFile::require_runnable(bool errors_only) const {
  const auto fatal = errors_only || policy::has_errors(reading.diagnostics) ? policy::Severity::error
                                                                            : policy::Severity::refusal;
  base::Strings problems;
  auto reason = policy::HaltReason::workspace_invalid;
  for (const auto& found : reading.diagnostics) {
    if (found.severity != fatal) continue;
    if (reason == policy::HaltReason::workspace_invalid) reason = found.halt;
    if (problems.size() < kMostProblemsShown) problems.push_back(describe(found, shown));
  }
  if (!problems.empty()) throw policy::Halt(reason, base::join(problems, "\n"));
}

void LoopFile::lower(policy::RunSettings& settings) const {
  reading.lower(settings);
  settings.file = {.format = reading.format,
                   .name = path.filename(),
                   .sha256 = sha256,
                   .program = reading.program.is_null() ? "" : base::to_text(reading.program)};
}

std::optional<std::string> LoopFile::folder_within(const base::Path& top) const {
  const base::Path relative = path.lexically_relative(top);
  if (relative.empty() || *relative.begin() == "..") return std::nullopt;
  return relative.parent_path();
}

void LoopFile::add_patterns(const base::Path& top, base::Strings& patterns) const {
  std::error_code vanished;
  for (const base::Path& place : {path, canonical(path, vanished)}) {
    const base::Path relative = place.lexically_relative(top);
    if (relative.empty() || *relative.begin() == "..") continue;
    const std::string pattern = exact_pattern(relative);
    if (std::ranges::find(patterns, pattern) == patterns.end()) patterns.push_back(pattern);
  }
}

}  // namespace bulkhead::runner
