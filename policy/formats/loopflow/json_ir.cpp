#include "policy/formats/loopflow/json_ir.h"

#include <algorithm>
#include <limits>
#include <map>

#include "policy/formats/loopflow/phrase.h"

namespace bulkhead::policy::loopflow {
namespace {

using Kind = YamlNode::Kind;

// Each kind of object, as "KEY TYPE" pairs; a key that ends in '!' is required. A type is `text`, `flag`,
// `count`, `any` (object), `anything`, words after '=', or another shape. "[]" before it makes it a list,
// "[+]" one that is not empty, and '?' lets it be null.
const std::map<std::string, std::string_view, std::less<>> kShapes{
    {"file", "loopVersion! =0.1, config ?config, definitions! []definition"},
    {"config",
     "use text, useOverrides []override, live flag, runner text, schedule text, target text, notify text, "
     "git git, models models, cycle [+]=plan|act|observe, "
     "rigor =vibe coding|structured ai-assisted|agentic engineering, mode =conductor|orchestrator, "
     "observe observe, sandbox sandbox, runsAs text"},
    {"override", "target! text, kind =stage|config, patch any"},
    {"setting", "key text, value! anything"},
    {"observe", "trace flag, meter flag, costCap text"},
    {"sandbox", "network =none|allowlist, egress []text, cpu text, memory text, time text"},
    {"git",
     "isolation =in-place|branch|worktree, branch text, commit =done|cycle|story|never, push flag, openPr "
     "flag"},
    {"models", "tiers tiers, phases phases"},
    {"tiers", "fast text, strong text"},
    {"phases", "plan =fast|strong, act =fast|strong, reflect =fast|strong, also =fast|strong"},

    {"definition loop", "loop"},
    {"definition pipeline", "kind! text, name! text, stages! [+]stage"},
    {"definition flow", "kind! text, name! text, steps! [+]step"},
    {"stage", "name! text, gate ?gate, loop! loop, parallelGroup count"},
    {"step", "ref! text, name! text, gate ?gate, fromStep text, forEach forEach"},
    {"gate", "message text"},
    {"forEach", "var! text, source! text"},

    {"loop",
     "kind! =loop, name ?text, goal! text, doneWhen []predicate, context context, policy policy, "
     "cycle! [+]=plan|act|observe, hooks []hook, also []text, skills []text, tools []text, memory memory, "
     "planSource planSource, humanPlan flag, humanReviewBeforeStop flag, transitions []transition, git git, "
     "models models"},
    {"context", "files []text, docs []text, includeLastFailure flag, knowledge []text, examples []text"},
    {"policy", "auto []text, confirm []text"},
    {"memory", "file! text"},
    {"planSource", "type! =file, path! text"},
    {"hook",
     "at! =before-cycle|after-plan|after-act|after-observe|on-commit|on-push|on-stop, predicate! check"},

    {"predicate test", "type! text, target! text, expect =exit-zero, runs count"},
    {"predicate command", "type! text, command! text, expect =exit-zero|empty, runs count"},
    {"predicate human", "type! text, description! text"},
    {"predicate skill",
     "type! text, skill! text, expect =approve, minScore count, subject =output|trajectory, bar text, "
     "judges count"},
    {"check test", "predicate test"},
    {"check command", "predicate command"},

    {"transition pass", "on! text, requireGoalMet flag, do! [+]action"},
    {"transition fail", "on! text, do! [+]action"},
    {"transition blocked", "transition fail"},
    {"transition attempts", "on! text, threshold! count, do! [+]action"},
    {"action", "action! =stop|reflect|plan|act|observe|ask-human, focus text, warn text"},
};

// The shapes that come in variants, and the member that says which one an object is.
const std::map<std::string_view, std::string_view> kVariants{
    {"definition", "kind"}, {"predicate", "type"}, {"check", "type"}, {"transition", "on"}};

// It descends only where a shape does, and the YAML loader has bounded the depth.
class ShapeChecker {
 public:
  explicit ShapeChecker(Document& document) : document_(document) {}

  void value(const YamlNode& node, std::string_view type, const std::string& path) {
    if (type == "anything" || (type.starts_with('?') && node.kind == Kind::null)) return;
    if (type.starts_with('?')) type.remove_prefix(1);
    if (type.starts_with('[')) {
      list(node, type, path);
    } else if (type.starts_with('=')) {
      const auto words = base::split(type.substr(1), '|');
      expect(node.kind == Kind::text && std::ranges::count(words, node.text) > 0, node, path,
             "one of the strings " + base::join({words.begin(), words.end()}, ", "));
    } else if (type == "text") {
      expect(node.kind == Kind::text && node.text.find('\0') == std::string::npos, node, path, "a string");
    } else if (type == "flag") {
      expect(node.kind == Kind::boolean, node, path, "true or false");
    } else if (type == "count") {
      const auto count = node.kind == Kind::integer ? node.integer().value_or(-1) : -1;
      expect(count >= 0 && count <= std::numeric_limits<int>::max(), node, path, "a whole number from 0 up");
    } else if (expect(node.kind == Kind::map, node, path, "an object") && type != "any") {
      object(node, type, path);
      if (type == "override") patch(node, path + ".patch");
    }
  }

 private:
  bool expect(bool holds, const YamlNode& node, const std::string& path, const std::string& what) {
    if (!holds) document_.report(Severity::error, "schema", cite(path) + " must be " + what, node.at.line);
    return holds;
  }

  void list(const YamlNode& node, std::string_view type, const std::string& path) {
    if (!expect(node.kind == Kind::list, node, path, "a list")) return;
    expect(type[1] != '+' || !node.items.empty(), node, path, "a list of at least one");
    for (std::size_t at = 0; at < node.items.size(); ++at)
      value(node.items[at], type.substr(type.find(']') + 1), path + "[" + std::to_string(at) + "]");
  }

  void object(const YamlNode& node, std::string_view type, const std::string& path) {
    const std::string prefix = path.empty() ? "" : path + ".";
    std::string name(type);
    if (const auto variant = kVariants.find(type); variant != kVariants.end()) {
      const YamlNode* tag = node.find(variant->second);
      base::Strings known;
      for (const auto& [other, unused] : kShapes) {
        if (other.starts_with(name + " ")) known.push_back(other.substr(name.size() + 1));
      }
      name += " " + (tag == nullptr ? "" : tag->text);
      if (!expect(kShapes.contains(name), node, prefix + std::string(variant->second),
                  "one of " + base::join(known, ", "))) {
        return;
      }
    }
    const std::string_view shape = kShapes.at(name);
    const auto same_as = kShapes.find(shape);
    members(node, same_as == kShapes.end() ? shape : same_as->second, prefix);
  }

  // A stage's patch is any part of a loop, and a setting's is one member of a config.
  void patch(const YamlNode& entry, const std::string& path) {
    const YamlNode* kind = entry.find("kind");
    const YamlNode* patch = entry.find("patch");
    const bool is_setting = kind != nullptr && kind->text == "config";
    if (is_setting) expect(patch != nullptr, entry, path, "given");
    if (patch == nullptr || patch->kind != Kind::map) return;
    if (!is_setting) {
      std::string nothing_required(kShapes.at("loop"));
      std::erase(nothing_required, '!');
      members(*patch, nothing_required, path + ".");
      return;
    }
    object(*patch, "setting", path);
    const YamlNode* key = patch->find("key") == nullptr ? entry.find("target") : patch->find("key");
    if (key == nullptr || patch->find("value") == nullptr) return;
    YamlNode config{.kind = Kind::map};
    config.items.emplace_back(*patch->find("value")).key = key->text;
    object(config, "config", "config");
  }

  void members(const YamlNode& node, std::string_view shape, const std::string& prefix) {
    base::Strings keys;
    for (const std::string& member : split_list(shape)) {
      const std::string& key = keys.emplace_back(member.substr(0, member.find_first_of("! ")));
      if (const YamlNode* given = node.find(key)) {
        document_.mark({{key, given->text}}, given->key_at.line);
        value(*given, member.substr(member.find(' ') + 1), prefix + key);
      } else {
        expect(member[key.size()] != '!', node, prefix + key, "given");
      }
    }
    for (const YamlNode& given : node.items) {
      if (std::ranges::count(keys, given.key) > 0) continue;
      document_.report(Severity::error, "schema",
                       cite(prefix + given.key) + " has no meaning there" + did_you_mean(given.key, keys),
                       given.key_at.line);
    }
  }

  Document& document_;
};

}  // namespace

Document read_json_ir(const YamlNode& root) {
  Document document;
  document.written_as_json = true;
  ShapeChecker(document).value(root, "file", "");
  if (!has_errors(document.diagnostics)) document.ir = to_json(root);
  return document;
}

}  // namespace bulkhead::policy::loopflow
