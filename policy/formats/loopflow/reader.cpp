#include "policy/formats/loopflow/reader.h"

#include <algorithm>

#include <fmt/format.h>

#include "policy/formats/loopflow/confinement.h"
#include "policy/formats/loopflow/items.h"
#include "policy/formats/loopflow/phrase.h"
#include "policy/formats/loopflow/program.h"
#include "policy/formats/loopflow/vetting.h"

namespace bulkhead::policy::loopflow {
namespace {

using base::Json;

constexpr std::size_t kMostLoops = 10'000;
// For a list that an earlier step has yet to write.
constexpr std::size_t kLikelyItems = 20;

// How many loops a run goes through, as far as can be told at its start.
class LoopCounter {
 public:
  explicit LoopCounter(const Sources& sources) : sources_(sources) {}

  std::size_t of_file(std::size_t index) {
    if (const auto known = counts_.find(index); known != counts_.end()) return known->second;
    const Source& source = sources_.files.at(index);
    std::size_t count = 0;
    for (const Json& definition : source.definitions) {
      count += definition["kind"] == "loop" ? 1 : definition.value("stages", Json()).size();
      for (const Json& step : definition.value("steps", Json())) {
        if (step.contains("@file")) count += repeats(source, step) * of_file(step["@file"]);
      }
    }
    return counts_[index] = std::clamp<std::size_t>(count, 1, kMostLoops + 1);
  }

 private:
  std::size_t repeats(const Source& source, const Json& step) {
    if (!step.contains("forEach")) return 1;
    const std::string path =
        joined_path(joined_path(source.folder, source.config.value("target", "")), step["forEach"]["source"]);
    const auto text = sources_.texts.find(path);
    if (text == sources_.texts.end()) return kLikelyItems;
    if (!items_.contains(path)) items_[path] = items_of(path, text->second).value_or(base::Strings()).size();
    return std::max<std::size_t>(1, items_[path]);
  }

  const Sources& sources_;
  std::map<std::size_t, std::size_t> counts_;
  std::map<std::string, std::size_t> items_;
};

Json frozen_files(const Sources& sources) {
  Json files = Json::array();
  for (const Source& source : sources.files)
    files.push_back(
        {{"folder", source.folder}, {"config", source.config}, {"definitions", source.definitions}});
  return files;
}

std::vector<Request> with_source_requests(std::vector<Request> requests, const Sources& sources) {
  for (const std::string& id : sources.presets) requests.push_back({Request::Kind::loop_preset, id});
  // The operator put the loop file beside its plans, but its folder may be a home, with much else beneath it.
  for (const auto& [path, text] : sources.texts) {
    if (path.find('/') != std::string::npos) requests.push_back({Request::Kind::host_file, path});
  }
  return requests;
}

// For `validate` to show: each file's loops, stages and steps, in order.
Json outline(const Sources& sources) {
  Json files = Json::object();
  for (const Source& source : sources.files) {
    Json& parts = files[source.path] = Json::array();
    for (const Json& definition : source.definitions) {
      if (definition["kind"] == "loop") parts.push_back("loop: " + definition.value("goal", ""));
      for (const Json& stage : definition.value("stages", Json()))
        parts.push_back("stage " + stage.value("name", ""));
      for (const Json& step : definition.value("steps", Json()))
        parts.push_back((step.contains("forEach") ? "for each, run " : "run ") + step.value("ref", ""));
    }
  }
  return files;
}

}  // namespace

bool recognises(const LoopText& file) {
  if (base::to_lower(file.name).ends_with(".loop") || is_json_ir(file)) return true;
  return std::ranges::any_of(base::lines(file.text), [](std::string_view line) {
    return match(R"((loop|pipeline|flow) "{name}"[{rest}])", line).has_value();
  });
}

Reading read(const LoopText& file) {
  Sources sources = gather_sources(file);
  Source& first = sources.files.front();
  Document& document = first.document;
  if (document.ir.is_null()) return {.diagnostics = document.diagnostics};

  Confinement confinement;
  for (Source& source : sources.files) {
    if (!source.document.ir.is_null()) vet_source(source, &source == &first);
    confinement.take(source);
    if (&source != &first) document.adopt_findings(source.document, source.path, source.named_at);
  }
  const Json git = settle_git(sources);
  const std::size_t loops = LoopCounter(sources).of_file(0);
  if (loops > kMostLoops)
    document.report(Severity::refusal, "size", fmt::format("it comes to over {} loops; split it", kMostLoops),
                    0);

  return {.diagnostics = document.diagnostics,
          .normalized = document.bare_ir(),
          .extra = {{"outline", outline(sources)}},
          .requests = with_source_requests(confinement.requests(), sources),
          .program = {{"version", kProgramVersion},
                      {"files", frozen_files(sources)},
                      {"texts", sources.texts},
                      {"git", git},
                      {"loops", loops},
                      {"declared", confinement.to_json()}},
          .lower = [confinement, loops](RunSettings& settings) {
            confinement.lower(settings);
            if (int& most = settings.loop.max_iterations; most == LoopSettings().max_iterations)
              most = kAttemptsPerLoop * static_cast<int>(loops);
          }};
}

Program load_program(const FrozenFile& file) {
  return program_from_json(base::parse_json(file.program).value());
}

Supervision supervision_of(const FrozenFile& file) {
  return file.format == kFormat ? load_program(file).supervision : Supervision();
}

}  // namespace bulkhead::policy::loopflow
