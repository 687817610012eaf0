#pragma once

#include <functional>
#include <string>

#include "base/files.h"
#include "base/json_fwd.h"
#include "runner/record/field.h"

// What a run's logs say, as members of a receipt's predicate. The logs may be anyone's, damaged and of any
// length: they are streamed, and every list that is drawn from them has a bound.
namespace bulkhead::runner {

// `result` is the commit whose verdicts are wanted, if that is known.
base::Json account_of_journal(const base::Path& journal, const std::string& result);
// {"hosts", "other_hosts", "models"}
base::Json account_of_traffic(const base::Path& proxy_log);

}  // namespace bulkhead::runner
