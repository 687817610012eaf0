#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runner/egress/registries.h"

// One function for each kind of registry. It reads the user's own settings, and throws policy::UsageError
// for those that it can't follow, in words that repeat no password.
namespace bulkhead::runner::presets {

using Layout = policy::Registry::Layout;

// A header that a registry wants. Empty for none.
struct Login {
  std::string value;
  std::string field = "Authorization";

  static Login basic(const std::string& user, const std::string& password);
  static Login bearer(const std::string& token);
  explicit operator bool() const { return !value.empty(); }
};

// With a final slash, and no query.
policy::Url registry_url(std::string_view text);

class Findings {
 public:
  explicit Findings(Registries& found) : env(found.env), home_files(found.home_files), found_(found) {}

  // A registry that the user's settings name. A login in its URL wins over `login`.
  void add_own(Layout layout, const policy::Url& url, const Login& login);
  void add_public(Layout layout, const std::string& url);
  // Has one of the user's registries answer for a public one, which lockfiles and clients name.
  void serve_from(Layout layout, const std::string& url, const policy::Url& own);

  base::Environment& env;
  std::map<std::string, std::string>& home_files;

 private:
  void add(policy::Registry registry);

  Registries& found_;
};

void add_npm(Findings& found);
void add_pypi(Findings& found);
void add_crates(Findings& found);
void add_go(Findings& found);
void add_maven(Findings& found);
void add_gradle(Findings& found);
void add_gems(Findings& found);

}  // namespace bulkhead::runner::presets
