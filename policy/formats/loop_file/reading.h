#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "policy/formats/loop_file/yaml.h"
#include "policy/settings.h"

namespace bulkhead::policy {

// The content of another file, by its path from the loop file's folder. Nothing for a file that is missing,
// too large, behind a symbolic link, or outside the loop file's repository (without one, its folder).
using NeighbourReader = std::function<std::optional<std::string>(const std::string& path)>;

// The files of the preset OWNER/NAME@COMMIT, by their paths within it; empty until it has been fetched.
using PresetOpener = std::function<NeighbourReader(const std::string& id)>;

// What a reader is given.
struct LoopText {
  std::string name;       // the file's own name, without its folder
  std::string_view text;  // without a BOM
  NeighbourReader neighbour;
  PresetOpener preset;
  // The text as YAML or JSON, or else why it is neither.
  std::optional<YamlNode> yaml;
  Diagnostics yaml_errors;
};

// What a file can ask for, but only the operator can grant.
struct Request {
  enum class Kind {
    host,
    setup_host,
    image,
    judge_provider,
    channel,
    budget_usd,
    host_file,
    preset,  // of package registries
    setup_preset,
    loop_preset  // a LoopFlow file in a git repository
  };

  Kind kind = Kind::host;
  std::string value;  // a host or a preset as --egress-allow or --setup-allow takes it

  bool joins_allowlist() const { return kind == Kind::host || kind == Kind::preset; }
  bool joins_setup_allowlist() const { return kind == Kind::setup_host || kind == Kind::setup_preset; }
  bool operator==(const Request&) const = default;
};

// What a reader makes of a file.
struct Reading {
  std::string format;
  Diagnostics diagnostics;
  base::Json normalized;
  base::Json extra = base::Json::object();  // further members for `validate --json`
  // Hosts join the allowlists once they are granted. The rest `lower` sets itself; a budget is listed
  // whatever its size.
  std::vector<Request> requests;
  // For a format with a driver of its own: all that the driver needs, frozen into the run's settings.
  base::Json program;
  // Sets what the file says, over the operator's defaults and beneath the flags. It is called only when
  // there is no error, and never sets an endpoint, a key's source, a mount or a host command.
  std::function<void(RunSettings&)> lower;
  // The budget that it sets is the format's default, and not the file's own word.
  bool default_budget = false;
};

// Recognises the format and reads the file. Whatever is wrong with it is in the diagnostics, by line.
Reading read_loop_file(const std::string& name, std::string_view text, const NeighbourReader& neighbour,
                       const PresetOpener& preset = {});

// As in "reach api.example.com from the agent zone".
std::string describe(const Request& request);
std::string_view name(Request::Kind kind);

}  // namespace bulkhead::policy
