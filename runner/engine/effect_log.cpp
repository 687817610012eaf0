#include "runner/engine/effect_log.h"

#include <fcntl.h>
#include <unistd.h>

namespace bulkhead::runner {

EffectLog::EffectLog(Journal& journal)
    : journal_(journal), file_(base::open_file(journal.run().journal(), O_RDONLY)) {
  std::uint64_t offset = 0;
  base::scan_chained_log(journal.run().journal(), [&](std::string_view line) {
    take_earlier(parse_event(line), offset, line.size());
    offset += line.size() + 1;
  });
}

void EffectLog::Memory::take(const records::Step& step, bool is_effect) {
  provider_answered = provider_answered || step.provider_answered || !step.models.empty();
  if (step.notes) notes = step.notes;
  if (step.commit.empty()) return;
  unfinished = !is_effect && step.role == "agent" ? step.commit : "";
}

void EffectLog::take_earlier(const Event& event, std::uint64_t offset, std::size_t size) {
  if (const auto* answer = event.as<records::GateAnswered>()) answer_ = *answer;
  if (const auto* halted = event.as<records::Halted>();
      halted != nullptr && halted->halt_reason != policy::HaltReason::interrupted)
    halted_at_end_ = true;
  if (const auto* lost = event.as<records::EffectsLost>()) {
    count_ = std::min(count_, lost->kept);
    memory_.unfinished.clear();
    memory_.notes.reset();
    std::erase_if(earlier_, [&](const Earlier& effect) { return effect.number > count_; });
  }
  const auto* step = event.as<records::Step>();
  if (step != nullptr) memory_.take(*step, event.effect != 0);
  if (event.effect == 0) return;
  count_ = event.effect;
  halted_at_end_ = false;
  if (!is_retired(event))
    earlier_.push_back(
        {event.type(), step != nullptr && step->role == "integrity", event.effect, offset, size});
}

// Effects of releases up to 0.2.0 that no driver asks for any more.
bool EffectLog::is_retired(const Event& event) {
  const auto* step = event.as<records::Step>();
  const std::string role = step == nullptr ? "" : step->role;
  // The announcement before it, with no result, says the same.
  if (const auto* request = event.as<records::PullRequest>()) return !request->url;
  // LoopFlow counted a check's tests at the start of the run.
  if (role == "baseline") return true;

  // A confirmation was a row of effects, where it is now one. Its verdict follows its first steps.
  if (const auto* verdict = event.as<records::Verdict>();
      verdict != nullptr && verdict->kind == records::CheckKind::clean_checkout) {
    if (!earlier_.empty()) earlier_.pop_back();
    if (!earlier_.empty() && earlier_.back().lists_tests) earlier_.pop_back();
    return after_old_confirmation_ = true;
  }
  const bool tests_the_check = role == "tripwire" || role == "mutant" ||
                               event.as<records::Coverage>() != nullptr ||
                               event.as<records::Mutation>() != nullptr;
  after_old_confirmation_ = after_old_confirmation_ && tests_the_check;
  return after_old_confirmation_;
}

Event EffectLog::replay() {
  const Earlier& next = earlier_.at(given_++);
  std::string line(next.size, '\0');
  base::checked("read the journal", [&] {
    return ::pread(file_.get(), line.data(), line.size(), static_cast<off_t>(next.offset));
  });
  base::Json members = base::parse_json(line).value();
  journal_.mask().restore_record(members);
  return decode(members);
}

const records::GateAnswered* EffectLog::answer() const {
  return answer_ && answer_->gate == next_number() ? &*answer_ : nullptr;
}

void EffectLog::add(Event& event) {
  event.effect = next_number();
  journal_.append(event);
  ++count_;
  added_ = true;
}

}  // namespace bulkhead::runner
