#pragma once

#include <vector>

#include "runner/record/journal.h"

namespace bulkhead::runner {

// The effects in a journal: numbered results that a driver's control flow depends on. A resumed driver starts
// from the top and is given those of earlier sessions again, in order, until they run out.
class EffectLog {
 public:
  explicit EffectLog(Journal& journal);

  // Whether earlier sessions finished any effect, and whether some of theirs are still to be given.
  bool resumed() const { return !earlier_.empty(); }
  bool replaying() const { return given_ < earlier_.size(); }
  // Whether the latest effect was an earlier session's.
  bool replayed() const { return resumed() && !added_; }
  // Whether this is where an earlier session stopped for a reason that the operator has been told.
  bool at_earlier_halt() const { return replayed() && !replaying() && halted_at_end_; }

  // Both are for use while replaying.
  std::string_view upcoming() const { return earlier_.at(given_).type; }
  Event replay();

  // What earlier sessions know of the agent's turns.
  struct Memory {
    std::string unfinished;  // the commit that the latest turn left, if it was cut short
    std::optional<records::StoredText> notes;
    bool provider_answered = false;

    void take(const records::Step& step, bool is_effect);
  };
  const Memory& memory() const { return memory_; }

  std::uint64_t next_number() const { return count_ + 1; }
  // What a person has answered for the effect that comes next, or null.
  const records::GateAnswered* answer() const;
  // Numbers the event, and writes it.
  void add(Event& event);

 private:
  // Only where an effect is in the file is kept, so memory does not grow with what a long run recorded.
  struct Earlier {
    std::string_view type;
    bool lists_tests = false;  // a run of --integrity-cmd
    std::uint64_t number = 0;
    std::uint64_t offset = 0;
    std::size_t size = 0;
  };

  void take_earlier(const Event& event, std::uint64_t offset, std::size_t size);

  bool is_retired(const Event& event);

  Journal& journal_;
  base::Fd file_;
  std::vector<Earlier> earlier_;
  std::size_t given_ = 0;
  std::uint64_t count_ = 0;
  Memory memory_;
  bool added_ = false;
  bool after_old_confirmation_ = false;
  bool halted_at_end_ = false;
  std::optional<records::GateAnswered> answer_;
};

}  // namespace bulkhead::runner
