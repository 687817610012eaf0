#pragma once

// Files of a work tree that an agent program has no switch to pass over. Ignored ones count, so the commit
// can't tell: these look at the tree, in which no zone may be alive. Each gives the first such path in the
// folder where the agent starts or one above it, or nothing.

#include <string>

#include "base/files.h"

namespace bulkhead::runner::instructions {

// What Gemini CLI would obey if it trusted the folder. Untrusted, it reads no instructions there, and refuses
// some commands, such as git.
std::string gemini_settings_in(const base::Path& work, const std::string& cwd);
// opencode imports a project's plugins even when it is told to read none of its settings.
std::string opencode_plugins_in(const base::Path& work, const std::string& cwd);

}  // namespace bulkhead::runner::instructions
