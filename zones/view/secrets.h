#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::zones {

// The path without symbolic links; nothing if it is missing or out of reach.
std::optional<std::string> real_path(const base::Path& path);

// Where this user keeps credentials. All paths, given and returned, are real ones.
class Secrets {
 public:
  // A project has folders such as .claude for its settings, which hold no login.
  enum class Place { anywhere, project };

  Secrets();

  // The home or credential folder that showing this path would expose, if any.
  std::optional<std::string> exposed_by(const std::string& path, Place place = Place::anywhere) const;
  // Single files that hold credentials, and may lie inside something that is worth showing.
  const base::Strings& files() const { return files_; }
  bool is_home(const std::string& path) const;

 private:
  base::Strings homes_;
  base::Strings folders_;
  base::Strings files_;
};

// Throws policy::Halt (credential_scope_invalid) if the real path exposes any. `flag` is what asked for it.
void require_no_secrets(const Secrets& secrets, const std::string& path, std::string_view flag,
                        Secrets::Place place = Secrets::Place::anywhere);

}  // namespace bulkhead::zones
