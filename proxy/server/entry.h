#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "credentials/broker.h"
#include "policy/net/egress_policy.h"
#include "proxy/audit/audit_log.h"
#include "proxy/server/transfer.h"

namespace bulkhead::proxy {

using credentials::Refusal;

// The audit record of one request or tunnel. However that ends, even by cancellation, its meter is settled
// and its line is written; if that fails, the proxy stops.
class Entry final : public RelayObserver {
 public:
  Entry(AuditLog& log, std::string_view kind);
  Entry(const Entry&) = delete;
  ~Entry() override { commit(); }

  void aim_at(const policy::Endpoint& endpoint);
  // Must come before anything is sent on its behalf.
  void allow(std::string_view reason);

  // Each of these sets the outcome, and returns the answer for the client.
  Refusal deny(const policy::Denial& denial, int status = 403);
  Refusal reject(int status, const std::string& reason);
  Refusal reject(Refusal refusal);
  Refusal fail(const PeerError& error);

  void bytes_arrived(Side from) override;
  void broke(const PeerError& error) override;

  void commit() noexcept;

  Record record;
  std::unique_ptr<credentials::Meter> meter;
  bool sent = false;  // whether the server may have got any of the request
  bool tunnel_open = false;

 private:
  bool met_passing_fault() const;

  AuditLog& log_;
  std::optional<AuditLog::Ticket> ticket_;
  bool broken_ = false;
  bool broken_in_passing_ = false;
  bool committed_ = false;
};

// Logs the entry, sends the refusal and ends the connection.
Task<> refuse(Stream& client, Entry& entry, Refusal refusal);

}  // namespace bulkhead::proxy
