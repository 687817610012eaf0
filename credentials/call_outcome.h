#pragma once

#include "credentials/broker.h"
#include "credentials/dialects/dialect.h"
#include "credentials/retry_time.h"

namespace bulkhead::credentials {

// How one model call went, as far as that tells of the provider: whether it works, and whether waiting helps.
struct CallOutcome {
  bool sent = true;
  int status = 0;        // 0 until the provider has replied
  bool cut_off = false;  // by the provider or the network, before the reply was whole
  RetryAdvice advice;    // of the reply's headers

  // The latest call that tells anything of the provider replaces what earlier ones told.
  void report(const Reading& reading, TurnReport& turn) const;
};

}  // namespace bulkhead::credentials
