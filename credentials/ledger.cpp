#include "credentials/ledger.h"

#include <cmath>
#include <stdexcept>

#include "base/json.h"

namespace bulkhead::credentials {
namespace {

Spend spend_in(const base::Json& record) {
  return {record.at("usd"), record.at("input_tokens"), record.at("output_tokens")};
}

base::Json members_of(const Spend& spend) {
  return {{"usd", spend.usd}, {"input_tokens", spend.input_tokens}, {"output_tokens", spend.output_tokens}};
}

}  // namespace

Spend& Spend::operator+=(const Spend& other) {
  // Whole billionths, so that binary fractions don't pile up over a long run.
  usd = std::round((usd + other.usd) * 1e9) / 1e9;
  input_tokens += other.input_tokens;
  output_tokens += other.output_tokens;
  return *this;
}

Spend Balance::reserved() const {
  Spend total;
  for (const auto& [id, most] : reservations) total += most;
  return total;
}

void Balance::replay(std::string_view line) {
  const base::Json record = base::Json::parse(line);
  const std::uint64_t id = record.at("id");
  const Spend spend = spend_in(record);
  if (record.at("event") == "reserve") {
    reservations[id] = spend;
    last_id = id;
  } else {
    reservations.erase(id);
    settled += spend;
    if (record.contains("held")) held += spend_in(record["held"]);
  }
}

void Balance::forfeit_reservations() {
  settled += reserved();
  reservations.clear();
}

Ledger::Ledger(const base::Path& path) {
  if (path.empty()) return;
  log_.emplace(path, [this](std::string_view line) { balance_.replay(line); });
  balance_.forfeit_reservations();
}

std::uint64_t Ledger::reserve(const Spend& most) {
  const std::uint64_t id = ++balance_.last_id;
  record("reserve", id, most);
  if (log_) log_->sync();
  balance_.reservations[id] = most;
  return id;
}

// Not synced: a settlement lost to a power cut leaves the larger reservation standing.
void Ledger::settle(std::uint64_t id, const Spend& charge, const Spend& held) {
  record("settle", id, charge, held);
  balance_.held += held;
  balance_.reservations.erase(id);
  balance_.settled += charge;
}

void Ledger::record(const char* event, std::uint64_t id, const Spend& spend, const Spend& held) {
  if (!log_) return;
  base::Json line{{"event", event}, {"id", id}};
  line.update(members_of(spend));
  if (held != Spend{}) line["held"] = members_of(held);
  log_->append(line);
}

Spend recorded_spend(const base::Path& ledger) {
  if (!std::filesystem::exists(ledger)) return {};
  Balance balance;
  const auto scan = base::scan_chained_log(ledger, [&](std::string_view line) { balance.replay(line); });
  if (!scan.fault.empty() && !scan.torn) {
    throw std::runtime_error(ledger.string() + " is damaged at record " + std::to_string(scan.records + 1) +
                             ": " + scan.fault);
  }
  balance.forfeit_reservations();
  return balance.settled;
}

}  // namespace bulkhead::credentials
