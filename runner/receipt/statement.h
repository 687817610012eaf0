#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace bulkhead::runner {

inline constexpr std::string_view kReceiptFile = "receipt.json";
inline constexpr std::array<std::string_view, 2> kPinnedLogs{"events.jsonl", "proxy.jsonl"};

struct PinnedLog {
  std::string name;
  std::string sha256;
  std::uint64_t records = 0;
};

// The parts of any in-toto Statement.
base::Json subject(std::string_view name, const std::string& algorithm, const std::string& digest);
std::string statement_text(const base::Json& subjects, std::string_view type, const base::Json& predicate);

// What a receipt asserts. Its text is an in-toto Statement.
struct Statement {
  std::string commit;           // the result; empty for a run that has none
  std::vector<PinnedLog> logs;  // those of kPinnedLogs, in that order
  base::Json predicate;         // what happened

  // Adds `version` and `records` to the predicate.
  std::string text() const;
  // Throws std::invalid_argument, saying what the text is instead.
  static Statement parse(std::string_view text);
};

}  // namespace bulkhead::runner
