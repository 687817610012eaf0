#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"

namespace bulkhead::runner {

// The name under which the run's token is masked. It dies with the run.
inline constexpr std::string_view kRunTokenName = "run-token";

// Keeps known values out of what a run stores, by writing `[masked:NAME]` in their place.
//
// A driver decides by what its steps printed, and a resumed one by what was stored of that. So the values
// that zones are given can be put back, in memory, and the driver sees what it would have seen with no mask.
// Keys and secrets are never put back: the text may go on to an agent.
class Mask {
 public:
  struct Value {
    std::string name;
    std::string text;
    bool restorable = false;
  };

  // Masks a text that comes in pieces. The mask must outlast it, and not change meanwhile.
  class Stream {
   public:
    explicit Stream(const Mask& mask) : mask_(mask) {}

    // Holds back only an ending that could begin a value.
    std::string feed(std::string_view piece);
    std::string finish();

   private:
    const Mask& mask_;
    std::string held_;
  };

  // Passes over a value that is so short that ordinary text is full of it.
  void add(const Value& value);
  const std::vector<Value>& values() const { return values_; }

  std::string apply(std::string_view text) const;
  std::string restore(std::string_view text) const;
  // The same for the members of a journal's line that hold free text. Commits and hashes are left alone.
  void apply_to_record(base::Json& line) const;
  void restore_record(base::Json& line) const;

 private:
  struct Swap {
    std::string from;
    std::string to;
  };
  using Swaps = std::vector<Swap>;  // the longest first

  static void insert(Swaps& swaps, Swap swap);
  // Takes from `text` all that is certain, which is all of it if it is the `last`.
  static std::string replace(const Swaps& swaps, std::string_view& text, bool last);

  std::vector<Value> values_;
  Swaps forward_;
  Swaps backward_;
};

// What `--env NAME` passes on from this process, where that is long enough to be masked.
std::vector<Mask::Value> passed_variables(const std::vector<std::string>& env_settings);

}  // namespace bulkhead::runner
