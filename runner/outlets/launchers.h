#pragma once

#include <map>
#include <string>

#include "base/files.h"
#include "base/json_fwd.h"
#include "base/text.h"

// What `compile` writes. None of it holds any of the loop's logic: it all starts bulkhead.
namespace bulkhead::runner {

struct CompileOrder {
  std::string target;  // empty: the file's own
  base::Path folder;   // absolute; where the files will be
  base::Path workdir;  // absolute; where a timer starts each run
  base::Path program;  // bulkhead
  base::Strings run_flags;
  base::Path file;  // absolute; the loop file
};

// Contents by relative path. Throws policy::UsageError for a target that is not offered.
std::map<std::string, std::string> compile_loopspec(const base::Json& document, const CompileOrder& order);
// The same from a LoopFlow file's program. They run the file where it is, since it has neighbours.
std::map<std::string, std::string> compile_loopflow(const base::Json& frozen, const CompileOrder& order);

// Fit for a skill, a unit or a file. An id may be `..`, and has letters that those can't have.
std::string slug_of(std::string_view id);

}  // namespace bulkhead::runner
