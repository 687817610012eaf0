#include "policy/formats/loop_yml/reader.h"

#include <algorithm>
#include <map>

#include "policy/formats/loop_yml/key.h"

namespace bulkhead::policy {
namespace {

using base::Json;

constexpr std::size_t kMostDiagnostics = 100;

// A file that asks for weaker isolation is more than a malformed one.
HaltReason reason_to_refuse(const Key& key) {
  if (key.type.kind != ValueType::Kind::fixed) return HaltReason::workspace_invalid;
  if (key.path.starts_with("isolation.secrets.") || key.path.ends_with(".no_home") ||
      key.path.ends_with(".strip_credential_helper"))
    return HaltReason::credential_scope_invalid;
  return key.path.starts_with("isolation.") ? HaltReason::isolation_unsatisfiable
                                            : HaltReason::workspace_invalid;
}

std::string hint_for_unknown(const std::string& block, const std::string& name) {
  const base::Strings known = keys_within(block);
  base::Strings homes;
  for (const auto& key : loop_yml_keys()) {
    const auto at = ("." + key.path + ".").find("." + name + ".");
    if (at == std::string::npos) continue;
    const std::string home = cite(key.path.substr(0, at + name.size()));
    if (std::ranges::find(homes, home) == homes.end()) homes.push_back(home);
  }
  if (name.find('.') != std::string::npos && !homes.empty())
    return "; write each part on a line of its own, indented";
  if (!homes.empty() && homes.size() <= 3)
    return "; check its indentation, as there is " + base::join(homes, " and ");
  const std::string meant = did_you_mean(name, known);
  return meant.empty() ? "; the keys here are " + base::join(known, ", ") : meant;
}

// Checks a tree against the table, and gives each value its one normal form.
class KeyReader {
 public:
  explicit KeyReader(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  Json read_block(const std::string& path, const YamlNode& node) {
    Json block = Json::object();
    const Key* row = find_key(path);
    if (node.kind == YamlNode::Kind::map) {
      for (const auto& member : node.items) read_member(path, member.key, member, block);
    } else if (node.kind != YamlNode::Kind::null && row != nullptr && !row->type.shorthand.empty()) {
      read_member(path, row->type.shorthand, node, block);
    } else if (node.kind != YamlNode::Kind::null) {
      report("type", node.at,
             (path.empty() ? "a loop.yml" : cite(path)) + " is a block of `key: value` lines; its keys are " +
                 base::join(keys_within(path), ", "));
    }
    return block;
  }

  Position where(const std::string& path) const { return places_.at(path); }

 private:
  void read_member(const std::string& parent, const std::string& name, const YamlNode& node, Json& block) {
    if (diagnostics_.size() >= kMostDiagnostics) return;
    const std::string path = key_path(parent, name);
    const base::Strings known = keys_within(parent);
    if (std::ranges::find(known, name) == known.end())
      return report("unknown-key", node.key_at,
                    "there is no key " + cite(path) + hint_for_unknown(parent, name));
    places_[path] = node.key_at;
    const Key* key = find_key(path);
    if (key == nullptr || key->type.kind == ValueType::Kind::block) {
      block[name] = read_block(path, node);
      return;
    }
    try {
      block[name] = key->type.read(node);
    } catch (const UsageError& error) {
      const bool fixed = key->type.kind == ValueType::Kind::fixed;
      report(fixed ? "unsupported" : "type", node.key_at,
             cite(path) + " " + error.what() + (fixed ? ". " + key->doc : ""), reason_to_refuse(*key));
    }
  }

  void report(const char* code, Position at, const std::string& message,
              HaltReason halt = HaltReason::workspace_invalid) {
    diagnostics_.push_back({.code = code, .message = message, .at = at, .halt = halt});
  }

  Diagnostics& diagnostics_;
  std::map<std::string, Position> places_;
};

// Gives what is wrong with the key's value, if anything is.
std::optional<Diagnostic> lower_key(const Key& key, const Json& file, RunSettings& settings,
                                    std::vector<Request>& requests) {
  const Json* value = find_value(file, key.path);
  if (value == nullptr || value->is_null() || key.lower == nullptr) return std::nullopt;
  KeyUse use{.value = *value, .file = file, .run = settings, .requests = requests};
  const std::string name = cite(key.path) + ": ";
  try {
    key.lower(use);
  } catch (const UsageError& error) {
    return Diagnostic{.code = "value", .message = name + error.what()};
  } catch (const Halt& halt) {
    return Diagnostic{.code = "unsupported", .message = name + halt.what(), .halt = halt.reason()};
  }
  if (!use.refusal.empty()) return Diagnostic{Severity::refusal, "refused", name + use.refusal};
  if (!use.warning.empty()) return Diagnostic{Severity::warning, "overruled", name + use.warning};
  if (use.only_recorded.empty()) return std::nullopt;
  return Diagnostic{Severity::warning, std::string(kOnlyRecordedCode),
                    cite(key.path) + " is only recorded: " + use.only_recorded};
}

}  // namespace

std::string gate_remote_of(const Reading& reading) {
  // The format's own placeholder, which stands for the run's bare repository.
  constexpr const char* kOwnGate = "file://...bare";
  const Json* remote = find_value(reading.normalized, "isolation.detached_clone.push_gate_remote");
  return remote == nullptr || *remote == kOwnGate ? "" : remote->get<std::string>();
}

Reading read_loop_yml(const LoopText& file) {
  Reading reading{.diagnostics = file.yaml_errors};
  if (!file.yaml) return reading;
  if (file.yaml->kind == YamlNode::Kind::null) {
    reading.diagnostics.push_back({.code = "empty",
                                   .message = "the file is empty; `bulkhead init` writes one that works",
                                   .at = {.line = 1}});
    return reading;
  }
  KeyReader reader(reading.diagnostics);
  reading.normalized = reader.read_block("", *file.yaml);

  // A trial lowering finds the requests, and the values that are wrong only in their meaning or company.
  RunSettings trial;
  const bool whole = reading.diagnostics.empty();
  for (const auto& key : loop_yml_keys()) {
    if (auto found = whole ? lower_key(key, reading.normalized, trial, reading.requests) : std::nullopt) {
      found->at = reader.where(key.path);
      reading.diagnostics.push_back(std::move(*found));
    }
  }
  reading.lower = [values = reading.normalized](RunSettings& settings) {
    std::vector<Request> known_already;
    for (const auto& key : loop_yml_keys()) lower_key(key, values, settings, known_already);
  };
  return reading;
}

}  // namespace bulkhead::policy
