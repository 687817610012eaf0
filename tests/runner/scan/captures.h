#pragma once

#include <string>
#include <string_view>

#include "base/files.h"
#include "base/text.h"
#include "runner/scan/test_report.h"

namespace bulkhead::runner {

// Printed by the real runners, for small suites with a bug (red), without it (green) and with a syntax error.
inline base::Path captures_folder() {
  return base::Path(BULKHEAD_SOURCE_DIR) / "tests/runner/scan/outputs";
}

inline std::string captured(const std::string& name) {
  return base::read_file(captures_folder() / (name + ".txt"));
}

inline TestReport report_of(const std::string& name) {
  return read_test_report(captured(name)).value();
}

// As pnpm does it, which drops blank lines.
inline std::string behind_prefix(std::string_view prefix, std::string_view output) {
  std::string prefixed;
  for (const auto line : base::lines(output)) {
    if (!line.empty()) prefixed.append(prefix).append(line).append("\n");
  }
  return prefixed;
}

}  // namespace bulkhead::runner
