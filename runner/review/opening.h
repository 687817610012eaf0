#pragma once

#include <string>
#include <vector>

#include "runner/review/activity.h"

// What every form of report says first. It is plain text, and may be untrusted.
namespace bulkhead::runner::review {

std::string goal_of(const Record& record);
// What the verdict rests on. A record that does not verify gets no claim that a check passed.
std::vector<Fact> evidence_of(const Record& record);

// Requests that a zone wanted and did not get. An agent program's routine query for its own settings is
// turned away too, and is not among them.
std::uint64_t refusals_at(Field host);
// "allowed", "refused", or "declined" for a host that saw only those routine queries.
std::string_view decision_at(Field host);
// What to say above the hosts, or in their place. Empty when the list speaks for itself.
std::string egress_caveat(const Record& record);

}  // namespace bulkhead::runner::review
