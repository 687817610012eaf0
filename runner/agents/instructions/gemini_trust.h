#pragma once

#include <string>

#include "base/files.h"

namespace bulkhead::runner::instructions {

// Gemini CLI has one switch for a folder: trusted, it obeys all of the folder's settings; untrusted, it reads
// no instructions there and refuses some commands, such as git. So it is trusted only where there is nothing
// to obey. Gives the path that forbids that, or nothing. The work tree's zone must be dead: ignored files
// count, so the commit can't tell.
std::string objection_to_gemini_trust(const base::Path& work, const std::string& cwd);

}  // namespace bulkhead::runner::instructions
