// The indexes of pip, uv and Poetry.

#include <algorithm>
#include <sstream>

#include "runner/egress/presets/user_settings.h"

namespace bulkhead::runner::presets {
namespace {

constexpr const char* kPypi = "https://pypi.org/simple/";

struct Index {
  policy::Url url;
  Login login;
};

struct Indexes {
  std::vector<Index> main;  // the first is used
  std::vector<Index> extra;
};

// The URLs have spaces between them, or are a TOML list. uv lets each start with NAME=.
void add_indexes(std::vector<Index>& indexes, std::string urls, const std::string& uv_name = "") {
  std::ranges::replace_if(urls, [](char c) { return c == '"' || c == '\''; }, ' ');
  std::istringstream words(urls);
  for (std::string word; words >> word;) {
    const auto scheme = word.find("://");
    // A folder needs no network.
    if (scheme == std::string::npos || word.find("file://") != std::string::npos) continue;
    const auto equals = word.rfind('=', scheme);
    const std::string name = equals == std::string::npos ? uv_name : word.substr(0, equals);
    const std::string prefix = "UV_INDEX_" + as_variable(name);
    policy::Url url = registry_url(word.substr(equals + 1));
    const Login login = Login::basic(variable_or(prefix + "_USERNAME"), variable_or(prefix + "_PASSWORD"));
    indexes.push_back({url, login ? login : netrc_login(url)});
  }
}

void add_pips_indexes(Indexes& indexes) {
  UserSettings pip;
  for (const base::Path& file :
       {base::Path("/etc/xdg/pip/pip.conf"), base::Path("/etc/pip.conf"), home_folder() / ".pip/pip.conf",
        config_folder() / "pip/pip.conf", base::Path(variable_or("PIP_CONFIG_FILE", "/dev/null"))}) {
    pip.read(file);
  }
  const auto setting = [&](const std::string& key) {
    std::string other_spelling = key;
    std::ranges::replace(other_spelling, '-', '_');
    for (const std::string section : {"install.", "global."}) {
      for (const std::string& name : {section + key, section + other_spelling}) {
        if (!pip[name].empty()) return pip[name];
      }
    }
    return std::string();
  };
  add_indexes(indexes.main, setting("index-url"));
  add_indexes(indexes.extra, variable_or("PIP_EXTRA_INDEX_URL", setting("extra-index-url")));
}

void add_uvs_indexes(Indexes& indexes) {
  UserSettings uv;
  uv.read("/etc/uv/uv.toml");
  uv.read(variable_or("UV_CONFIG_FILE", config_folder() / "uv/uv.toml"));
  for (const std::string& number : uv.names_between("index.", ".url")) {
    const std::string table = "index." + number + ".";
    add_indexes(uv[table + "default"] == "true" ? indexes.main : indexes.extra, uv[table + "url"],
                uv[table + "name"]);
  }
  for (const std::string section : {"", "pip."}) {
    add_indexes(indexes.main, uv[section + "index-url"]);
    add_indexes(indexes.extra, uv[section + "extra-index-url"]);
  }
  for (const char* name : {"UV_INDEX", "UV_EXTRA_INDEX_URL"}) add_indexes(indexes.extra, variable_or(name));
}

// A project names Poetry's sources. It can reach those that the user's own settings name too.
void add_poetrys_repositories(Findings& found) {
  const base::Path folder = variable_or("POETRY_CONFIG_DIR", config_folder() / "pypoetry");
  UserSettings poetry;
  for (const char* file : {"config.toml", "auth.toml"}) poetry.read(folder / file);
  for (const std::string& name :
       UserSettings{base::own_environment()}.names_between("POETRY_REPOSITORIES_", "_URL"))
    poetry.values["repositories." + base::to_lower(name) + ".url"] =
        variable_or("POETRY_REPOSITORIES_" + name + "_URL");
  for (const std::string& name : poetry.names_between("repositories.", ".url")) {
    const auto part = [&](const std::string& key) {
      const std::string setting = "http-basic." + name + "." + key;
      return variable_or("POETRY_" + as_variable(setting), poetry[setting]);
    };
    const policy::Url url = registry_url(poetry["repositories." + name + ".url"]);
    const Login login = Login::basic(part("username"), part("password"));
    found.add_own(Layout::pypi, url, login ? login : netrc_login(url));
  }
}

void use_index(Findings& found, const Index& index, const char* for_pip, const char* for_uv) {
  const auto add = [&](const char* name, const std::string& value) {
    found.env[name] += (found.env[name].empty() ? "" : " ") + value;
  };
  found.add_own(Layout::pypi, index.url, index.login);
  // uv compares it with the text in a lockfile, where it usually has no final slash.
  const std::string url = index.url.text().substr(0, index.url.text().size() - 1);
  add(for_pip, url);
  add(for_uv, url);
  if (!index.url.tls) add("PIP_TRUSTED_HOST", index.url.endpoint.host.text());
}

}  // namespace

void add_pypi(Findings& found) {
  Indexes indexes;
  for (const char* name : {"PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"})
    add_indexes(indexes.main, variable_or(name));
  add_pips_indexes(indexes);
  add_uvs_indexes(indexes);

  for (const Index& index : indexes.extra)
    use_index(found, index, "PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL");
  add_poetrys_repositories(found);
  if (indexes.main.empty() || indexes.main.front().url.text() == kPypi) {
    found.add_public(Layout::pypi, kPypi);
    found.add_public(Layout::pypi, "https://files.pythonhosted.org/packages/");
    return;
  }
  use_index(found, indexes.main.front(), "PIP_INDEX_URL", "UV_DEFAULT_INDEX");
  // Poetry has no setting for a mirror.
  found.serve_from(Layout::pypi, kPypi, indexes.main.front().url);
}

}  // namespace bulkhead::runner::presets
