#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/chained_log.h"
#include "policy/zone.h"
#include "proxy/audit/record.h"

namespace bulkhead::proxy {

inline constexpr std::string_view kAuditLogName = "proxy.jsonl";
// The side file. Its time of change also tells the watchdog when bytes last arrived from a server.
inline constexpr std::string_view kSlotsName = "proxy.pending";

struct RefusedHost {
  std::string host;
  std::uint16_t port = 0;  // 0 for a name that was only looked up
  std::uint64_t count = 0;
  std::string remedy;  // the flag that would allow it, where one would
};

struct StepCounts {
  std::uint64_t refusals = 0;           // attempts to go beyond the grants
  std::uint64_t upstream_failures = 0;  // allowed requests and tunnels that met a fault which may pass
};

// A run's proxy.jsonl. A request has one line there, written when its outcome is known. So that no traffic
// goes unrecorded meanwhile, it first takes a slot in a side file; whoever opens the log after a crash turns
// the slots that have no line into lines. Every method throws when it can't write.
class AuditLog {
 public:
  struct Ticket {
    std::uint64_t id = 0;
    std::optional<std::size_t> slot;
    std::string opening;  // of its line
  };

  // Creates the log or continues it, and opens all that it will need.
  explicit AuditLog(const base::Path& run_dir);
  // For when the log's writer has ended: recovers what it had in flight, and removes the side file.
  static void tidy(const base::Path& run_dir, bool writer_crashed);

  void begin_step(policy::Zone zone, int iteration);
  StepCounts end_step();

  // Call it before anything is sent for the record, a name look-up included.
  Ticket announce(const Record& record);
  // Without a ticket, for a refusal that was never announced.
  void write(const Record& record, std::optional<Ticket> ticket = {});
  // Call it whenever bytes arrive for an announced record. It writes a few times a second at most.
  void show_life();
  void sync();

  // Of the whole run; the first kMaxRefusedHosts.
  const std::vector<RefusedHost>& refused() const { return refused_; }

 private:
  Ticket open_line(const Record& record);
  void read_slots();
  void recall(std::string_view line);
  void count_refusal(const std::string& host, std::uint16_t port, const std::string& remedy);

  base::Fd slots_;
  std::size_t slot_count_ = 0;
  std::vector<std::size_t> free_slots_;
  std::optional<std::map<std::uint64_t, std::string>> unlogged_;
  std::uint64_t last_id_ = 0;
  std::chrono::steady_clock::time_point life_shown_;
  std::vector<RefusedHost> refused_;

  std::string step_members_;
  StepCounts step_counts_;
  std::uint64_t step_denials_ = 0;

  base::ChainedLog log_;  // last, since opening it fills in the members above
};

}  // namespace bulkhead::proxy
