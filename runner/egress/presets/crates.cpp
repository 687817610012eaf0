// cargo's registries.

#include <fmt/format.h>

#include "policy/halt.h"
#include "runner/egress/presets/user_settings.h"

namespace bulkhead::runner::presets {
namespace {

constexpr std::string_view kSparse = "sparse+";

// The index of each registry, by its name. One that is a git repository takes more than downloads.
std::map<std::string, std::string> sparse_indexes(const UserSettings& cargo) {
  std::map<std::string, std::string> indexes;
  for (const std::string& name :
       UserSettings{base::own_environment()}.names_between("CARGO_REGISTRIES_", "_INDEX"))
    indexes[base::to_lower(name)] = variable_or("CARGO_REGISTRIES_" + name + "_INDEX");
  for (const std::string& name : cargo.names_between("registries.", ".index")) {
    indexes.erase(base::to_lower(as_variable(name)));
    indexes[name] = variable_or("CARGO_REGISTRIES_" + as_variable(name) + "_INDEX",
                                cargo["registries." + name + ".index"]);
  }
  std::erase_if(indexes, [](const auto& index) { return !index.second.starts_with(kSparse); });
  return indexes;
}

// The name of the registry that stands in for crates.io, which is added to `indexes`; or empty.
std::string replacement(const UserSettings& cargo, std::map<std::string, std::string>& indexes) {
  std::string source = cargo["source.crates-io.replace-with"];
  const std::string index = cargo["source." + source + ".registry"];
  if (source.empty() || (index.empty() && indexes.contains(source))) return source;
  if (!index.starts_with(kSparse)) {
    throw policy::UsageError("your cargo source '" + source +
                             "' is not a sparse registry, so fetching from it takes more than downloads; "
                             "name its host instead");
  }
  // cargo takes a source's token from the registry that has the same index.
  for (const auto& [name, other] : indexes) {
    if (other == index) return name;
  }
  indexes[source] = index;
  return source;
}

}  // namespace

void add_crates(Findings& found) {
  UserSettings cargo;
  for (const char* name : {"config.toml", "config", "credentials.toml", "credentials"})
    cargo.read(base::Path(variable_or("CARGO_HOME", home_folder() / ".cargo")) / name);
  auto indexes = sparse_indexes(cargo);
  const std::string mirror = replacement(cargo, indexes);

  std::string config;
  for (const auto& [name, index] : indexes) {
    const policy::Url url = registry_url(index.substr(kSparse.size()));
    const std::string token = variable_or("CARGO_REGISTRIES_" + as_variable(name) + "_TOKEN",
                                          cargo["registries." + name + ".token"]);
    found.add_own(Layout::crates, url, {token});
    // cargo asks a registry that wants a login for nothing until it has some token.
    config += fmt::format(
        "[registries.\"{}\"]\nindex = \"sparse+{}\"\ncredential-provider = \"cargo:token\"\n"
        "token = \"added-by-the-proxy\"\n\n",
        name, url.text());
  }
  if (mirror.empty()) {
    for (const char* url : {"https://index.crates.io/", "https://static.crates.io/"})
      found.add_public(Layout::crates, url);
  } else {
    config += fmt::format("[source.crates-io]\nreplace-with = \"{}\"\n", mirror);
  }
  // No variable can replace a source.
  if (!config.empty()) found.home_files[".cargo/config.toml"] = config;
}

}  // namespace bulkhead::runner::presets
