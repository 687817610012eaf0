#include "policy/formats/loop_file/reading.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "policy/formats/loop_file/comments.h"
#include "policy/formats/loop_yml/reader.h"
#include "policy/formats/loopflow/reader.h"
#include "policy/formats/loopspec/reader.h"
#include "policy/net/presets.h"

namespace bulkhead::policy {
namespace {

struct LoopFormat {
  std::string_view name;
  bool (*recognises)(const LoopText&);
  Reading (*read)(const LoopText&);
};

// The first that recognises a file reads it. loop.yml has no mark of its own, so it comes last.
constexpr std::array kLoopFormats{
    LoopFormat{loopspec::kFormat, loopspec::recognises, loopspec::read},
    LoopFormat{loopflow::kFormat, loopflow::recognises, loopflow::read},
    LoopFormat{kLoopYmlFormat, [](const LoopText&) { return true; }, read_loop_yml},
};

}  // namespace

Reading read_loop_file(const std::string& name, std::string_view text, const NeighbourReader& neighbour,
                       const PresetOpener& preset) {
  LoopText file{.name = name, .text = base::without_bom(text), .neighbour = neighbour, .preset = preset};
  file.yaml = load_yaml(file.text, file.yaml_errors);
  const auto& format =
      *std::ranges::find_if(kLoopFormats, [&](const auto& candidate) { return candidate.recognises(file); });
  Reading reading = format.read(file);
  reading.format = format.name;
  // A preset brings the user's logins, so consent to a host of that name does not cover it.
  for (auto& [kind, value] : reading.requests) {
    if (!find_preset(value)) continue;
    if (kind == Request::Kind::host) kind = Request::Kind::preset;
    if (kind == Request::Kind::setup_host) kind = Request::Kind::setup_preset;
  }
  // A .loop file may pass for YAML, but has comments of its own.
  if (file.yaml && format.name != loopflow::kFormat)
    std::ranges::move(doubtful_comments(file.text, *file.yaml), std::back_inserter(reading.diagnostics));
  std::ranges::stable_sort(reading.diagnostics, {}, [](const Diagnostic& found) { return found.at.line; });
  return reading;
}

std::string describe(const Request& request) {
  switch (request.kind) {
    case Request::Kind::host:
      return "reach " + request.value;
    case Request::Kind::setup_host:
      return "reach " + request.value + " during set-up";
    case Request::Kind::preset:
      return "let the agent download from your " + request.value + " registries, with your logins";
    case Request::Kind::setup_preset:
      return "let set-up and the agent download from your " + request.value + " registries, with your logins";
    case Request::Kind::image:
      return "run the image " + request.value;
    case Request::Kind::judge_provider:
      return "send diffs to a judge at " + request.value + ", with your key";
    case Request::Kind::channel:
      return "page you, with the diff and the logs, through " + request.value;
    case Request::Kind::budget_usd:
      return "spend up to $" + request.value;
    case Request::Kind::host_file:
      return "show the agent your " + request.value + ", when the loop file is outside the run's repository";
    case Request::Kind::loop_preset:
      return "fetch the preset " + request.value + " with your git credentials, and run it";
  }
  return request.value;
}

std::string_view name(Request::Kind kind) {
  constexpr std::array kNames{"host",       "setup_host", "image",  "judge_provider", "channel",
                              "budget_usd", "host_file",  "preset", "setup_preset",   "loop_preset"};
  return kNames.at(static_cast<std::size_t>(kind));
}

}  // namespace bulkhead::policy
