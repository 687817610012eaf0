#include "runner/agents/instructions/gemini_trust.h"

#include <fcntl.h>

#include <algorithm>

#include "credentials/dialects/vetting.h"
#include "runner/agents/instructions/definitions.h"
#include "runner/agents/instructions/source.h"

namespace bulkhead::runner::instructions {
namespace {

using credentials::is_one_of;

bool has_only(const base::Json& object, credentials::Names keys) {
  return object.is_object() &&
         std::ranges::all_of(object.items(), [&](const auto& item) { return is_one_of(item.key(), keys); });
}

bool are_harmless(const std::string& text) {
  const base::Json settings = read_loose_json(text);
  return has_only(settings, {"$schema", "context", "ui"}) &&
         (!settings.contains("context") || has_only(settings["context"], {"fileName", "fileFiltering"}));
}

// A project's sub-agents wait for a person's consent, which nobody gives. config.yaml is for code review.
bool is_harmless(int folder, const std::string& name) {
  if (name == "settings.json") return are_harmless(base::read_beneath(folder, name, kFileLimit).value_or(""));
  return name.ends_with(".md") ||
         is_one_of(name, {"skills", "commands", "agents", "config.yaml", ".gitignore"});
}

std::string objection_in(int top, const std::string& path) {
  const base::Fd folder = base::open_beneath(top, path, O_RDONLY | O_DIRECTORY);
  if (!folder) return errno == ENOENT ? "" : path;
  for (const auto& entry : std::filesystem::directory_iterator(base::name_of(folder.get()))) {
    const std::string name = entry.path().filename();
    if (!is_harmless(folder.get(), name)) return path_in(path, name);
  }
  return "";
}

}  // namespace

std::string objection_to_gemini_trust(const base::Path& work, const std::string& cwd) {
  const base::Fd top = base::open_file(work, O_PATH | O_DIRECTORY);
  // It looks for variables in the folders above too.
  for (base::Path folder = cwd;; folder = folder.parent_path()) {
    std::string objection = objection_in(top.get(), folder / ".gemini");
    if (!objection.empty() || folder.empty()) return objection;
  }
}

}  // namespace bulkhead::runner::instructions
