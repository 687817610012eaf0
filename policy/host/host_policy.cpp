#include "policy/host/host_policy.h"

#include <algorithm>
#include <filesystem>
#include <functional>

#include "base/crypto.h"
#include "policy/formats/loop_file/yaml.h"
#include "policy/settings/setting.h"

namespace bulkhead::policy {
namespace {

using Text = std::string_view;

const base::Strings kRuntimeNames{std::string(kNativeRuntime), "podman", "docker"};
const base::Strings kRequirableLayers{"namespaces", "privileges", "seccomp",
                                      "landlock",   "cpu_limit",  std::string(kCgroupsLayer)};

template <typename Number>
Number above_zero(std::optional<Number> value, const char* expected) {
  if (!value || !(*value > Number())) throw UsageError(std::string("expected ") + expected);
  return *value;
}

std::uint64_t as_count(Text text) {
  return above_zero(base::parse_number<std::uint64_t>(text), "a whole number above zero");
}

double as_amount(Text text) {
  return above_zero(YamlNode{.text = std::string(text)}.number(), "a number above zero, such as 10 or 0.5");
}

double as_limit(const Setting& setting, Text text) {
  // Up to here a double holds every whole number.
  constexpr std::uint64_t kLargestCount = 1ULL << 53;
  if (setting.flag.form == Form::size) return above_zero(parse_size(text), "a size, such as 4g");
  if (setting.place.type == Type::duration)
    return above_zero(parse_duration(text), "a time with its unit, such as 30m or 8h").count();
  return setting.place.type == Type::whole ? std::min(as_count(text), kLargestCount) : as_amount(text);
}

bool as_boolean(Text text) {
  if (const auto value = YamlNode{.text = std::string(text)}.boolean()) return *value;
  throw UsageError("say true or false");
}

std::string one_of(const base::Strings& names, Text text) {
  if (std::ranges::count(names, text) > 0) return std::string(text);
  throw UsageError("choose among " + base::join(names, ", "));
}

Host as_host(Text text) {
  if (auto host = Host::parse(text)) return std::move(*host);
  throw UsageError("expected one host's name, such as forge.example.com");
}

Rule as_whole_host(Text text) {
  Rule rule = Rule::parse(text);
  if (rule.methods.empty() && rule.path.empty()) return rule;
  throw UsageError("expected HOST[:PORT], with no method or path");
}

Rule as_setup_host(Text text) {
  // A preset is whichever registry each user's own settings name, so it would be no ceiling.
  if (text.find_first_of(".:") == Text::npos)
    throw UsageError("name the registry's host and not a preset; for a host of that name, add its port");
  return Rule::parse(text);
}

ModelGrant as_model(Text text) {
  const auto at = text.find('@');
  if (at == Text::npos) return {std::string(text), ""};
  if (!Url::parse(text.substr(at + 1)))
    throw UsageError("expected PROVIDER or PROVIDER@URL, such as openai@https://gateway.example.com");
  return {std::string(text.substr(0, at)), std::string(text.substr(at + 1))};
}

std::string as_folder(Text text) {
  const std::filesystem::path path(text);
  if (!path.is_absolute() || std::ranges::count(path, "..") > 0 || text.find('*') != Text::npos)
    throw UsageError("expected a path that starts with /, with no `..` or `*`");
  return (path / "").lexically_normal().parent_path();
}

std::string as_mount(Text text) {
  if (text != "~" && !text.starts_with("~/")) return as_folder(text);
  const std::string beneath = as_folder("/" + std::string(text.substr(1)));
  return beneath.find_first_not_of('/') == std::string::npos ? "~" : "~" + beneath;
}

std::string as_image(Text text) {
  if (text.find('*') < text.size() - 1) throw UsageError("a `*` may only come last");
  return std::string(text);
}

std::string as_word(Text text) {
  return std::string(text);
}

struct PolicyKey {
  std::string name;
  bool is_list = false;
  std::function<void(Text)> take;  // the value, or each item
};

template <typename Target, typename Parse>
PolicyKey single(std::string name, Target& target, Parse parse) {
  return {std::move(name), false, [&target, parse](Text text) { target = parse(text); }};
}

template <typename Item, typename Parse>
PolicyKey many(std::string name, std::vector<Item>& target, Parse parse) {
  return {std::move(name), true, [&target, parse](Text text) { target.push_back(parse(text)); }};
}

// Makes every optional list present, so that the keys have somewhere to go.
std::vector<PolicyKey> keys_of(HostPolicy& policy) {
  HostCeilings& hosts = policy.hosts.emplace();
  MountCeilings& mounts = policy.mounts.emplace();
  std::vector<PolicyKey> keys{
      {"version", false,
       [](Text text) {
         if (text != "1") throw UsageError("this release reads version 1; upgrade bulkhead");
       }},
      many("hosts.allow", hosts.allow, Rule::parse),
      many("hosts.setup", hosts.setup, as_setup_host),
      many("hosts.tunnel", hosts.tunnel, Rule::parse_tunnel),
      many("hosts.resolve", hosts.resolve, Pin::parse),
      many("hosts.proxy", hosts.proxy, Rule::parse_tunnel),
      many("hosts.secrets", hosts.secrets, as_host),
      many("hosts.models", hosts.models, as_model),
      many("hosts.notify", hosts.notify, as_whole_host),
      many("hosts.push", hosts.push, as_host),
      many("mounts.read_only", mounts.read_only, as_mount),
      many("mounts.toolchains", mounts.toolchains, as_mount),
      many("mounts.work", mounts.work, as_mount),
      many("runtimes", policy.runtimes.emplace(), [](Text text) { return one_of(kRuntimeNames, text); }),
      many("oci_runtimes", policy.oci_runtimes, as_word),
      many("images", policy.images.emplace(), as_image),
      single("allow_exec", policy.allow_exec, as_boolean),
      many("require", policy.required_layers, [](Text text) { return one_of(kRequirableLayers, text); }),
      many("budget.prices", policy.prices, as_word),
      single("per_user.folder", policy.accounts_folder, as_folder),
      single("per_user.concurrent_runs", policy.concurrent_runs, as_count),
      single("per_user.daily_usd", policy.daily_usd, as_amount),
      single("receipt_sink", policy.receipt_sink, as_folder)};
  for (const Setting& setting : all_settings()) {
    if (const char* key = setting.ceiling.key)
      keys.push_back({key, false, [&, key](Text text) { policy.limits[key] = as_limit(setting, text); }});
  }
  return keys;
}

[[noreturn]] void reject_policy(Position at, const std::string& message) {
  throw UsageError(describe(Diagnostic{.message = message, .at = at}, kHostPolicyFile));
}

std::string read_value(const PolicyKey& key, const YamlNode& value) {
  if (!value.is_scalar() || value.kind == YamlNode::Kind::null || base::trim(value.text).empty())
    reject_policy(value.at, cite(key.name) + (key.is_list ? ": give a list of values" : ": give one value"));
  try {
    key.take(base::trim(value.text));
  } catch (const UsageError& error) {
    reject_policy(value.at, cite(key.name) + ": " + cite(value.text) + ": " + error.what());
  }
  return value.text;
}

std::string read_values(const PolicyKey& key, const YamlNode& node) {
  const bool listed = node.kind == YamlNode::Kind::list || node.kind == YamlNode::Kind::null;
  if (!key.is_list || !listed) return read_value(key, node);
  base::Strings values;
  for (const YamlNode& item : node.items) values.push_back(read_value(key, item));
  return values.empty() ? "none" : base::join(values, ", ");
}

void read_section(const YamlNode& section, const std::string& prefix, const std::vector<PolicyKey>& keys,
                  base::Strings& summary) {
  if (section.kind != YamlNode::Kind::map && section.kind != YamlNode::Kind::null)
    reject_policy(section.at, "expected keys here, one a line, as in `KEY: VALUE`");
  base::Strings known;
  for (const PolicyKey& key : keys) {
    if (!key.name.starts_with(prefix)) continue;
    known.push_back(key.name.substr(prefix.size(), key.name.find('.', prefix.size()) - prefix.size()));
  }
  for (const YamlNode& member : section.items) {
    const std::string name = prefix + member.key;
    if (std::ranges::count(known, member.key) == 0)
      reject_policy(member.key_at, "there is no key " + cite(name) + did_you_mean(member.key, known));
    if (const auto key = std::ranges::find(keys, name, &PolicyKey::name); key != keys.end()) {
      summary.push_back(name + ": " + read_values(*key, member));
    } else {
      read_section(member, name + ".", keys, summary);
      if (member.items.empty()) summary.push_back(name + ": none");
    }
  }
}

}  // namespace

HostPolicy read_host_policy(std::string_view text) {
  Diagnostics problems;
  const auto root = load_yaml(text, problems);
  if (!root) throw UsageError(describe(problems.front(), kHostPolicyFile));
  // A write that failed leaves such a file, and must not lift every ceiling.
  if (root->kind == YamlNode::Kind::null)
    reject_policy({}, "it is empty; for no ceilings, write `version: 1`");
  HostPolicy policy{.sha256 = base::sha256_hex(text)};
  read_section(*root, "", keys_of(policy), policy.summary);

  const auto unless_given = [&](const char* key, auto& ceiling) {
    if (root->find(key) == nullptr) ceiling.reset();
  };
  unless_given("hosts", policy.hosts);
  unless_given("mounts", policy.mounts);
  unless_given("runtimes", policy.runtimes);
  unless_given("images", policy.images);
  if (const YamlNode* key = root->find("oci_runtimes"); key != nullptr && !policy.runtimes)
    reject_policy(key->key_at, "`oci_runtimes` goes with `runtimes`; add that");
  if ((policy.concurrent_runs || policy.daily_usd) && policy.accounts_folder.empty())
    reject_policy(root->find("per_user")->key_at, "`per_user` needs a `folder` to keep its counts in");
  return policy;
}

base::Strings host_policy_keys() {
  HostPolicy unused;
  base::Strings names;
  for (PolicyKey& key : keys_of(unused)) names.push_back(std::move(key.name));
  return names;
}

}  // namespace bulkhead::policy
