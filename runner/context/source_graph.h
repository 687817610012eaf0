#pragma once

#include <map>
#include <optional>
#include <string>

#include "clone/repository.h"

namespace bulkhead::runner {

// Which of a commit's files import which. It reads only what it is asked about, and each version once.
class SourceGraph {
 public:
  explicit SourceGraph(clone::Repository& repository) : repository_(repository) {}

  void move_to(const std::string& commit);
  base::Strings imports(const std::string& path);
  // The files that import one of these, among those with the same extensions.
  base::Strings importers(const base::Strings& paths);
  // The files whose path ends with these names.
  base::Strings ending_with(const std::string& tail);

 private:
  // The source files, by each last name under which they can be imported.
  const std::multimap<std::string, std::string>& files();
  const base::Strings& names_in(const std::string& path);
  base::Strings resolve(const std::string& importer, const std::string& name);

  clone::Repository& repository_;
  std::string commit_;
  std::optional<std::multimap<std::string, std::string>> files_;
  std::map<std::string, base::Strings> names_;
};

}  // namespace bulkhead::runner
