#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runner/record/status.h"

// Which of a race's attempts is the best.
namespace bulkhead::runner {

// How the evidence for a green begins when there is next to none.
inline constexpr std::string_view kLittleEvidence = "there is little evidence";

struct Contender {
  // From the best to the worst.
  enum class Class : std::uint8_t { success, review, unfinished, disqualified };

  RunStatus status;
  std::string agent;
  std::optional<std::uint64_t> failures;       // by the check of its result; nothing if none counted any
  std::optional<std::uint64_t> changed_lines;  // nothing once `gc` has taken its commits
  bool promoted = false;

  static Contender of(const RunDir& attempt);

  Class standing() const;
  // How many of the facts for its green say something.
  std::size_t evidence() const;
};

// Success beats review, which beats the fewest failures; then the stronger evidence, then the smaller diff.
bool outranks(const Contender& one, const Contender& other);

}  // namespace bulkhead::runner
