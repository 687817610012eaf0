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
};

// Contents by relative path. Throws policy::UsageError for a target that is not offered.
std::map<std::string, std::string> compile_loopspec(const base::Json& document, const CompileOrder& order);

}  // namespace bulkhead::runner
