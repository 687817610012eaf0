#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/net/host.h"

// What counts as a download from a package registry.
namespace bulkhead::policy {

// A registry that a preset stands for. Its URLs end in a slash, and hold no login.
struct Registry {
  // How it lays out its paths.
  enum class Layout {
    npm,
    pypi,
    crates,
    go,
    go_checksums,
    maven,
    gradle_releases,
    gems,
    gems_in_any_folder,  // for a login that names only a host
    storage,             // where another registry redirects to; a zone can ask it for nothing
  };

  Layout layout = Layout::npm;
  std::string url;      // as a zone asks for it
  std::string source;   // what answers: `url`, or the user's own registry in place of a public one
  bool is_own = false;  // the user's settings name the source, so it may be private

  bool operator==(const Registry&) const = default;
};

// A request that a registry's layout admits.
struct Download {
  Url url;                 // where it is sent
  std::string source;      // of the registry, whose login it may use
  bool relocated = false;  // the zone asked for another URL
};

// A Registry with its URLs parsed.
class RegistryRule {
 public:
  // Throws UsageError for a malformed URL.
  explicit RegistryRule(const Registry& registry);

  const Url& asked() const { return asked_; }
  const Url& source() const { return source_; }
  bool is_own() const { return is_own_; }

  // `target` is a path and its query, as they were sent.
  std::optional<Download> admit(std::string_view target) const;

 private:
  Registry::Layout layout_;
  Url asked_;
  Url source_;
  bool is_own_;
};

}  // namespace bulkhead::policy
