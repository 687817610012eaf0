#pragma once

#include <map>
#include <string>

#include "base/json.h"
#include "policy/formats/loop_file/diagnostic.h"

namespace bulkhead::policy::loopflow {

inline constexpr const char* kIrVersion = "0.1";

// One file, whether it was written as `.loop` text or as JSON.
class Document {
 public:
  // The JSON IR; null if the file has an error. What a line says but the IR can't hold is kept under keys
  // that start with '@'.
  base::Json ir;
  Diagnostics diagnostics;
  bool written_as_json = false;

  // Without the '@' members.
  base::Json bare_ir() const;

  void report(Severity severity, const std::string& code, const std::string& message, int line);
  // Takes on those of a file that this one needs. An error there leaves this one valid, but not runnable.
  void adopt_findings(const Document& from, const std::string& path, int line);
  // Remembers that this line gave these members, and all within them.
  void mark(const base::Json& members, int line);
  // A line that gave the key or, if there is one, that gave it this text; 0 if none did.
  int line_of(const std::string& key, const std::string& text = "") const;

 private:
  std::map<std::string, int> lines_;
};

// Gives a loop the rules that a level of rigor implies, unless it has its own.
void apply_rigor(const std::string& rigor, base::Json& loop);

}  // namespace bulkhead::policy::loopflow
