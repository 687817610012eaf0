#include "runner/session/loop_file/implied.h"

#include <fcntl.h>

#include <algorithm>

#include "base/subprocess.h"
#include "base/system.h"
#include "clone/source.h"
#include "policy/providers.h"
#include "runner/session/loop_file/ecosystem.h"

namespace bulkhead::runner {
namespace {

// Whether the `test` script starts with a program that the project depends on, and that no zone would have.
bool lacks_its_runner(const base::Path& folder) {
  const base::Fd dir = base::open_file(folder, O_PATH | O_DIRECTORY);
  const std::string text = base::read_beneath(dir.get(), "package.json", policy::kLoopFileLimit).value_or("");
  const base::Json package = base::parse_json(base::without_bom(text)).value_or(nullptr);
  const base::Json::json_pointer script("/scripts/test");
  if (!package.contains(script) || !package[script].is_string()) return false;
  const auto words = base::split(package[script].get_ref<const std::string&>(), ' ');
  const auto first = std::ranges::find_if(words, [](auto word) { return word.find('=') == word.npos; });
  const std::string program(first == words.end() ? "" : *first);
  const auto lists_it = [&](const char* key) {
    return package.contains(key) && package[key].contains(program);
  };
  if (!lists_it("devDependencies") && !lists_it("dependencies")) return false;
  // The source's own copy is never shown to a zone.
  const auto installed = base::find_program(program);
  if (installed && !installed->native().starts_with(clone::find_top(folder).native() + "/")) return false;
  if (!exists(folder / "node_modules")) return true;
  const std::string ignored =
      base::read_beneath(dir.get(), ".gitignore", policy::kLoopFileLimit).value_or("");
  return ignored.find("node_modules") != std::string::npos;
}

// OpenRouter's usual model may be of the agent's lab, but it serves the others' too.
base::Strings usual_models(const policy::Provider& provider) {
  base::Strings models{std::string(provider.default_model)};
  if (provider.name != "openrouter") return models;
  const auto other = std::ranges::find(policy::providers(), "openai", &policy::Provider::name);
  models.push_back("openai/" + std::string(other->default_model));
  return models;
}

}  // namespace

void imply_setup(LoopFile& file, policy::RunSettings& settings, const base::Path& folder) {
  // A mount, an image or another PATH may bring the runner.
  const auto sets_path = [](const std::string& variable) { return variable.starts_with("PATH="); };
  if (file.reading.format != policy::kLoopYmlFormat || !settings.loop.setup.empty() ||
      !settings.zones.mounts_ro.empty() || settings.zones.in_containers() ||
      std::ranges::any_of(settings.zones.env, sets_path))
    return;
  const base::Path start = std::filesystem::absolute(folder.empty() ? "." : folder);
  const auto project = is_directory(start) ? detect_ecosystem(start) : std::nullopt;
  if (!project || project->name != "Node" || project->setup.empty()) return;
  const std::string check = settings.check.command + " ";
  if (!check.starts_with("npm test ") && !check.starts_with(project->check + " ")) return;
  if (!lacks_its_runner(start)) return;
  settings.loop.setup = project->setup;
  file.reading.requests.push_back({policy::Request::Kind::setup_preset, project->preset});
}

void imply_judge(policy::RunSettings& settings) {
  policy::JudgeSettings& judge = settings.oversight.judge;
  policy::ModelSettings& model = judge.model;
  // An endpoint or a key that the operator named is for a provider that the operator has in mind.
  if (!judge.enabled || (model.provider.empty() && !(model.endpoint.empty() && model.key_env.empty())))
    return;
  const std::string agents_lab = policy::model_lab(settings.model.provider, settings.model.model_id);
  for (const policy::Provider& provider : policy::providers()) {
    const bool at_hand = !provider.self_hosted && base::env(std::string(provider.key_variable));
    if (model.provider.empty() ? !at_hand : model.provider != provider.name) continue;
    for (const std::string& id :
         model.model_id.empty() ? usual_models(provider) : base::Strings{model.model_id}) {
      const std::string lab = policy::model_lab(provider.name, id);
      const bool serves_it = provider.name == "openrouter" ? id.find('/') != std::string::npos
                                                           : lab == policy::model_lab(provider.name, "");
      if (id.empty() || !serves_it || (judge.other_lab && lab == agents_lab)) continue;
      model.provider = provider.name;
      model.model_id = id;
      return;
    }
  }
}

}  // namespace bulkhead::runner
