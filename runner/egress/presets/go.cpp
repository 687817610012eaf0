// Go's module proxies, and its database of checksums.

#include <algorithm>

#include "runner/egress/presets/user_settings.h"

namespace bulkhead::runner::presets {

void add_go(Findings& found) {
  constexpr const char* kUsualProxy = "https://proxy.golang.org/";
  UserSettings go;
  go.read(variable_or("GOENV", config_folder() / "go/env"));
  const auto setting = [&](const std::string& name) { return variable_or(name, go[name]); };

  std::string proxies = setting("GOPROXY");
  std::ranges::replace(proxies, '|', ',');
  base::Strings urls;
  for (const std::string_view entry : base::split(proxies, ',')) {
    if (entry.empty() || entry == "direct" || entry == "off" || entry.starts_with("file:")) continue;
    const std::string scheme = entry.find("://") == std::string_view::npos ? "https://" : "";
    const policy::Url url = registry_url(scheme + std::string(entry));
    // Go itself keeps that file's logins from plain HTTP.
    found.add_own(Layout::go, url, url.tls ? netrc_login(url) : Login());
    urls.push_back(url.text());
  }
  if (urls.empty()) found.add_public(Layout::go, urls.emplace_back(kUsualProxy));
  if (std::ranges::count(urls, kUsualProxy) > 0)
    found.add_public(Layout::storage, "https://storage.googleapis.com/proxy-golang-org-prod/");
  found.env["GOPROXY"] = base::join(urls, ",");

  const std::string unchecked = setting("GONOSUMDB").empty() ? setting("GOPRIVATE") : setting("GONOSUMDB");
  if (!unchecked.empty()) found.env["GONOSUMDB"] = unchecked;
  if (!setting("GOSUMDB").empty()) found.env["GOSUMDB"] = setting("GOSUMDB");
  if (setting("GOSUMDB") != "off") found.add_public(Layout::go_checksums, "https://sum.golang.org/");
}

}  // namespace bulkhead::runner::presets
