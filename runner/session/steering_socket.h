#pragma once

#include <functional>
#include <string>
#include <thread>

#include "runner/record/store.h"
#include "runner/session/given_settings.h"

// How `steer` reaches the process that drives a run: a socket in the run's folder. No zone is shown the state
// folder, no other user can enter it, and the kernel says who has called.
namespace bulkhead::runner {

struct SteeringRequest {
  GivenSettings flags;
  std::string note;
};

struct SteeringResult {
  bool changed = false;   // or else the run had all of it already
  base::Strings remarks;  // on what holds only from a later step
};

// Returns once the change is on record and in force. Throws policy::UsageError or policy::Halt if the run is
// not live or has refused, and then nothing has changed.
SteeringResult send_steering(const RunDir& run, const SteeringRequest& request);

// Serves one request at a time, on a thread of its own. Its owner holds the run's lock.
class SteeringSocket {
 public:
  // What it throws is thrown by send_steering. `from_here` says that this very process asks.
  using Handler = std::function<SteeringResult(const SteeringRequest& request, bool from_here)>;

  // Throws std::system_error where the run's folder can't hold a socket.
  SteeringSocket(const RunDir& run, Handler handle);
  // Waits for a request that is being handled.
  ~SteeringSocket();

 private:
  void serve() const;
  void answer(base::Fd connection) const;

  base::Fd folder_;
  base::Fd listener_;
  Handler handle_;
  base::Pipe closing_ = base::make_pipe();
  std::thread thread_;
};

}  // namespace bulkhead::runner
