#include "proxy/server/entry.h"

#include "base/json.h"
#include "credentials/dialects/reading.h"

namespace bulkhead::proxy {
namespace {

Refusal plain_refusal(int status, const std::string& reason, const std::string& remedy = "") {
  const std::string advice = remedy.empty() ? "" : "; the operator can allow it with " + remedy;
  return {status, reason, {{"Content-Type", "text/plain"}}, "bulkhead: " + reason + advice + "\n"};
}

}  // namespace

Entry::Entry(AuditLog& log, std::string_view kind)
    : record{.kind = kind, .reason = "the step ended first"}, log_(log) {}

void Entry::aim_at(const policy::Endpoint& endpoint) {
  record.host = endpoint.host.name();
  record.port = endpoint.port;
}

void Entry::allow(std::string_view reason) {
  ticket_ = log_.announce(record);
  record.allowed = true;
  record.reason = reason;
}

Refusal Entry::deny(const policy::Denial& denial, int status) {
  record.remedy = denial.remedy;
  return reject(plain_refusal(status, denial.reason, denial.remedy));
}

Refusal Entry::reject(int status, const std::string& reason) {
  return reject(plain_refusal(status, reason));
}

Refusal Entry::reject(Refusal refusal) {
  record.allowed = false;
  record.reason = refusal.reason;
  record.status = refusal.status;
  return refusal;
}

Refusal Entry::fail(const PeerError& error) {
  if (!sent && dynamic_cast<const UntrustedCertificate*>(&error) != nullptr) {
    return deny({error.what(), "--upstream-ca FILE"}, 502);
  }
  const int status = error.side() == Side::server ? 502 : 400;
  broke(error);
  // A refusal's status has said all that matters, whatever becomes of its body.
  if (meter && error.side() == Side::server && record.status < 300) meter->cut_off();
  record.reason = error.what();
  if (record.status == 0) record.status = status;
  return plain_refusal(status, record.reason);
}

void Entry::bytes_arrived(Side from) {
  if (from == Side::server) log_.show_life();
}

void Entry::broke(const PeerError& error) {
  // The first failure ends both connections, so later ones only follow from it.
  if (std::exchange(broken_, true)) return;
  const bool passes = error.side() == Side::server && dynamic_cast<const LastingFault*>(&error) == nullptr;
  // A client may hang up as soon as it has read a status such as 503.
  broken_in_passing_ = passes || credentials::is_outage(record.status);
}

bool Entry::met_passing_fault() const {
  if (broken_) return broken_in_passing_;
  // The client may give up on a silent server, and end its step, before the proxy does.
  const bool never_answered = record.status == 0 && !tunnel_open;
  return never_answered || credentials::is_outage(record.status);
}

void Entry::commit() noexcept {
  if (std::exchange(committed_, true)) return;
  record.passing_fault = met_passing_fault();
  try {
    if (meter) {
      if (!sent) meter->never_sent();
      const base::Json usage = meter->settle();
      if (usage.is_object()) record.usage = base::to_text(usage);
      meter.reset();
    }
    log_.write(record, std::move(ticket_));
  } catch (const std::exception& error) {
    stop_proxy(error.what());
  }
}

Task<> refuse(Stream& client, Entry& entry, Refusal refusal) {
  entry.commit();
  ResponseHead head;
  head.status = refusal.status;
  head.reason = reason_phrase(refusal.status);
  head.fields = std::move(refusal.headers);
  head.framing = {Framing::Kind::length, refusal.body.size()};
  const std::string text = serialise(head) + (entry.record.method == "HEAD" ? "" : refusal.body);
  co_await close_gently(client, text);
}

}  // namespace bulkhead::proxy
