#include "policy/formats/loopflow/sources.h"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "policy/formats/loopflow/json_ir.h"
#include "policy/formats/loopflow/overrides.h"
#include "policy/formats/loopflow/parser.h"
#include "policy/formats/loopflow/phrase.h"
#include "policy/formats/loopflow/preset_pin.h"

namespace bulkhead::policy::loopflow {
namespace {

using base::Json;

constexpr int kFoldersSearched = 64;

// The one preset that is known by name.
constexpr std::string_view kBmadPreset = R"(
pipeline "BMAD":
  stage analyze:
    goal: set out what is required, for a person to agree to
    each cycle: plan, observe
    a human approves the plan first
    when blocked: ask a human
  stage architect:
    goal: write a design document that the team will accept
    allow edits automatically
    a human reviews before stopping
  stage build:
    goal: implement the stories, so that the tests pass
    allow edits automatically
    ask me before migrations, pushes
    check: pnpm test
    when it fails: reflect, plan
    after 12 tries: stop and warn "the build does not converge"
  stage qa:
    goal: make sure that nothing has regressed
    each cycle: act, observe
    check: pnpm test
    when it fails: reflect, plan
)";

Json config_of(const Document& document) {
  const bool has_config = document.ir.is_object() && document.ir.value("config", Json()).is_object();
  return has_config ? document.ir["config"] : Json::object();
}

Json amended(Json config, const Json& own) {
  config.update(own);
  return config;
}

Document parse_file(const LoopText& file, const Json& project) {
  if (!is_json_ir(file)) return parse_text(file.text, project);
  Document document;
  document.diagnostics = file.yaml_errors;
  if (file.yaml) document = read_json_ir(*file.yaml);
  if (!document.ir.is_null() && !project.empty())
    document.ir["config"] = amended(project, config_of(document));
  return document;
}

Document parse_neighbour(const std::string& path, std::string_view text,
                         const Json& defaults = Json::object()) {
  LoopText file{.name = path, .text = base::without_bom(text)};
  if (is_json_ir(file)) file.yaml = load_yaml(file.text, file.yaml_errors);
  Document document = parse_file(file, defaults);
  if (document.ir.is_null() && !is_json_ir(file) && !base::to_lower(path).ends_with(".loop")) {
    // It may be one that git ignores, such as .env, and findings quote their lines.
    document.diagnostics.clear();
    document.report(Severity::error, "syntax",
                    "this is no LoopFlow file; if it is meant to be, name it *.loop", 0);
  }
  return document;
}

// A file that reaches a prompt without being in the clone must look like a plan or a list, and be neither
// hidden nor above the loop file.
bool may_be_shown(const std::string& path) {
  return ("/" + path).find("/.") == std::string::npos && match("{name}.(md|txt|yml|yaml)", path).has_value();
}

struct FetchedPreset {
  NeighbourReader files;
  std::string folder;  // where its loops work
};

class Gatherer {
 public:
  explicit Gatherer(const LoopText& first) : first_(first) {}

  Sources gather() {
    const auto [config_path, project] = project_config();
    Document document = parse_file(first_, config_of(project));
    document.adopt_findings(project, config_path, 0);
    add(first_.name, std::move(document), 0);
    return std::move(sources_);
  }

 private:
  std::optional<std::string> read(const std::string& path) {
    if (path.starts_with('/') || gathered_ > kGatheredBytesLimit) return std::nullopt;
    const FetchedPreset* preset = preset_holding(path);
    auto text = preset == nullptr ? first_.neighbour(path)
                                  : preset->files(path.substr(path.find('/', path.find('@')) + 1));
    gathered_ += text.value_or("").size();
    return text;
  }

  const FetchedPreset* preset_holding(const std::string& path) const {
    const auto found = fetched_.find(path.substr(0, path.find('/', path.find('@'))));
    return found == fetched_.end() ? nullptr : &found->second;
  }

  std::pair<std::string, Document> project_config() {
    std::string folder;
    for (int level = 0; level < kFoldersSearched; ++level, folder += "../") {
      for (const std::string& path : {folder + "loop.config", folder + ".looprc"}) {
        const auto text = path == first_.name ? std::nullopt : read(path);
        if (!text) continue;
        Document project = parse_text(*text);
        if (!project.ir.is_null() && !project.ir["definitions"].empty())
          project.report(Severity::refusal, "config", "it may hold settings only; move its loops out", 0);
        return {path, std::move(project)};
      }
    }
    return {};
  }

  std::size_t add(const std::string& path, Document document, int named_at) {
    const std::size_t index = sources_.files.size();
    Source& source = sources_.files.emplace_back();
    const FetchedPreset* preset = preset_holding(path);
    source = {.path = path,
              .folder = preset == nullptr ? joined_path(path, "..") : preset->folder,
              .document = std::move(document),
              .named_at = named_at};
    if (source.document.ir.is_null()) return index;
    source.config = config_of(source.document);
    source.definitions = source.document.ir["definitions"];
    std::string origin = path;  // of the definitions
    override_config(source);
    if (source.config.contains("use")) origin = use_preset(source).value_or(path);
    override_stages(source);

    open_.push_back(path);
    for (Json& definition : source.definitions) {
      if (definition["kind"] != "flow") continue;
      for (Json& step : definition["steps"]) follow(source, joined_path(origin, ".."), step);
    }
    open_.pop_back();
    source.each_loop([&](Json& loop) {
      // The parser has done this for text.
      if (source.document.written_as_json) apply_rigor(source.config.value("rigor", ""), loop);
      if (loop.contains("planSource")) keep_text(source, loop["planSource"]["path"]);
      if (loop.contains("memory")) keep_text(source, loop["memory"]["file"]);
    });
    return index;
  }

  // Returns the preset's path.
  std::optional<std::string> use_preset(Source& source) {
    std::string name = source.config["use"];
    std::erase(name, '"');
    const int line = source.document.line_of("use");
    if (!source.definitions.empty()) {
      source.document.report(Severity::warning, "use",
                             "`use` takes nothing from " + cite(name) + ", as this file defines its own work",
                             line);
      return std::nullopt;
    }
    const auto pin = PresetPin::parse(name);
    if (pin && !open_preset(source, *pin, line)) return std::nullopt;
    std::string path = pin ? pin->id() + "/" + pin->path : joined_path(joined_path(source.path, ".."), name);
    std::optional<std::string> text;
    if (base::to_lower(name) == "bmad") {
      text = kBmadPreset;
    } else if (pin || !leaves_preset(source.path, path)) {
      text = read(path);
    }
    if (!text) {
      refuse_preset(source, name, pin, line);
      return std::nullopt;
    }
    Json defaults = Json::object();
    if (source.config.contains("cycle")) defaults["cycle"] = source.config["cycle"];
    const Document preset = parse_neighbour(path, *text, defaults);
    source.document.adopt_findings(preset, path, line);
    if (preset.ir.is_null()) return std::nullopt;
    Source used{.config = config_of(preset), .definitions = preset.ir["definitions"]};
    override_config(used);
    override_stages(used);
    source.document.adopt_findings(used.document, path, line);
    used.config.erase("useOverrides");
    source.config = amended(used.config, source.config);
    source.definitions = std::move(used.definitions);
    source.each_loop([&](Json& loop) { apply_rigor(source.config.value("rigor", ""), loop); });
    return path;
  }

  bool open_preset(Source& source, const PresetPin& pin, int line) {
    sources_.presets.insert(pin.id());
    const NeighbourReader files = first_.preset ? first_.preset(pin.id()) : nullptr;
    if (files) {
      fetched_[pin.id()] = {files, source.folder};
    } else {
      source.document.report(
          Severity::refusal, "use",
          "the preset " + cite(pin.repository) + " is not here yet; `bulkhead trust` fetches it", line);
    }
    return files != nullptr;
  }

  static void refuse_preset(Source& source, const std::string& name, const std::optional<PresetPin>& pin,
                            int line) {
    const auto refuse = [&](const std::string& why) {
      source.document.report(Severity::refusal, "use", why, line);
    };
    if (pin) {
      refuse(cite(pin->repository) + " has no " + cite(pin->path) +
             " at that commit; name its file, as in OWNER/NAME/PATH@COMMIT");
    } else if (lacks_only_commit(name)) {
      refuse(
          cite(name) +
          " can't be read; if it is a registry's, pin it as OWNER/NAME@COMMIT, with the commit's whole id");
    } else {
      refuse_missing(source, name, line);
    }
  }

  bool leaves_preset(const std::string& from, const std::string& to) const {
    return std::ranges::any_of(sources_.presets, [&](const std::string& id) {
      return (from + "/").starts_with(id + "/") && !to.starts_with(id + "/");
    });
  }

  void follow(Source& source, const std::string& folder, Json& step) {
    const std::string ref = step["ref"];
    const std::string path = joined_path(folder, ref);
    const int line = source.document.line_of("ref", ref);
    const auto refuse = [&](const std::string& why) {
      source.document.report(Severity::refusal, "reference", cite(ref) + why, line);
    };
    if (step.contains("forEach")) keep_text(source, step["forEach"]["source"]);
    const auto known = std::ranges::find(sources_.files, path, &Source::path);
    if (leaves_preset(folder, path)) {
      refuse(" is outside the preset that names it, and so not pinned");
    } else if (std::ranges::count(open_, path) > 0) {
      refuse(" would run itself, by way of " + base::join(open_, ", "));
    } else if (known != sources_.files.end()) {
      step["@file"] = known - sources_.files.begin();
    } else if (open_.size() >= kFlowDepthLimit || sources_.files.size() >= kFlowFileLimit ||
               gathered_ > kGatheredBytesLimit) {
      refuse(fmt::format(" is past the limit of {} files, {} MiB or {} flows within each other",
                         kFlowFileLimit, kGatheredBytesLimit >> 20, kFlowDepthLimit));
    } else if (const auto text = read(path)) {
      step["@file"] = add(path, parse_neighbour(path, *text), source.named_at == 0 ? line : source.named_at);
    } else {
      refuse_missing(source, ref, line);
    }
  }

  static void refuse_missing(Source& source, const std::string& name, int line) {
    source.document.report(
        Severity::refusal, "reference",
        cite(name) + " can't be read; give the path of a regular file in this file's repository", line);
  }

  // One that is missing may yet be written by an earlier step.
  void keep_text(const Source& source, const std::string& name) {
    const std::string path = joined_path(joined_path(source.folder, source.config.value("target", "")), name);
    if (sources_.texts.contains(path) || !may_be_shown(path)) return;
    if (auto text = read(path)) sources_.texts[path] = std::move(*text);
  }

  const LoopText& first_;
  Sources sources_;
  std::map<std::string, FetchedPreset> fetched_;  // by id
  base::Strings open_;                            // the files whose flows lead here
  std::size_t gathered_ = 0;
};

}  // namespace

void Source::each_loop(const std::function<void(Json&)>& visit) {
  for (Json& definition : definitions) {
    if (definition["kind"] == "loop") visit(definition);
    if (definition["kind"] != "pipeline") continue;
    for (Json& stage : definition["stages"]) visit(stage["loop"]);
  }
}

bool is_json_ir(const LoopText& file) {
  // One that starts with a comment is meant as JSON too, and is told so.
  const std::string_view start = base::trim(file.text);
  return (start.starts_with('{') || start.starts_with('/')) &&
         file.text.find("\"loopVersion\"") != std::string_view::npos;
}

Sources gather_sources(const LoopText& file) {
  return Gatherer(file).gather();
}

std::string joined_path(const std::string& folder, const std::string& path) {
  std::string whole = (std::filesystem::path(folder) / path).lexically_normal();
  if (whole.size() > 1 && whole.ends_with('/')) whole.pop_back();
  return whole == "." ? "" : whole;
}

}  // namespace bulkhead::policy::loopflow
