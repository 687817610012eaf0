#include "proxy/audit/audit_log.h"

#include <fcntl.h>

#include <algorithm>
#include <stdexcept>

#include "base/json.h"
#include "base/system.h"
#include "base/text.h"
#include "policy/units.h"
#include "proxy/limits.h"

namespace bulkhead::proxy {
namespace {

// Each slot holds the opening of one line, so the side file has the version of the log beside it.
// A slot is one page, so that a killed writer leaves a slot whole or untouched.
constexpr std::size_t kSlotBytes = 4096;
constexpr std::chrono::milliseconds kLifeInterval{200};
constexpr std::string_view kIdMember = "\"id\":";

// Quotes within text are escaped, so the first match is the member.
std::optional<std::uint64_t> id_of_line(std::string_view line) {
  const auto at = line.find(kIdMember);
  if (at == std::string_view::npos) return std::nullopt;
  line.remove_prefix(at + kIdMember.size());
  return base::parse_number<std::uint64_t>(line.substr(0, line.find(',')));
}

}  // namespace

AuditLog::AuditLog(const base::Path& run_dir)
    : slots_(base::open_file(run_dir / kSlotsName, O_RDWR | O_CREAT)),
      log_(run_dir / kAuditLogName, [this](std::string_view line) { recall(line); }) {
  read_slots();
  for (auto& [id, line] : *unlogged_) {
    write_member(line, "decision", "allow");
    write_member(line, "reason", "the proxy stopped before it knew the outcome");
    log_.append_text(line + "}");
    last_id_ = std::max(last_id_, id);
  }
}

void AuditLog::tidy(const base::Path& run_dir, bool writer_crashed) {
  if (writer_crashed) AuditLog(run_dir).sync();
  std::filesystem::remove(run_dir / kSlotsName);
}

// Not before the log's lock is held: until then an earlier proxy may be writing.
void AuditLog::read_slots() {
  if (unlogged_) return;
  unlogged_.emplace();
  const std::string slots = base::read_all(slots_.get(), base::kFileLimit, kSlotsName);
  for (std::size_t at = 0; at < slots.size(); at += kSlotBytes) {
    const std::string_view slot = std::string_view(slots).substr(at, kSlotBytes);
    const std::string opening(slot.substr(0, slot.find('\n')));
    const auto id = id_of_line(opening);
    if (id && base::parse_json(opening + "}")) unlogged_->emplace(*id, opening);
  }
}

void AuditLog::recall(std::string_view line) {
  read_slots();
  if (const auto id = id_of_line(line)) {
    unlogged_->erase(*id);
    last_id_ = std::max(last_id_, *id);
  }
  if (line.find(",\"remedy\":") == std::string_view::npos) return;
  if (const auto record = base::parse_json(line)) {
    count_refusal(record->value("host", ""), record->value("port", 0), record->value("remedy", ""));
  }
}

void AuditLog::count_refusal(const std::string& host, std::uint16_t port, const std::string& remedy) {
  const auto known = std::ranges::find_if(
      refused_, [&](const RefusedHost& refused) { return refused.host == host && refused.port == port; });
  if (known != refused_.end()) {
    ++known->count;
    // The latest, since a host that has been allowed meanwhile may lack something else.
    if (!remedy.empty()) known->remedy = remedy;
  } else if (refused_.size() < kMaxRefusedHosts) {
    refused_.push_back({host, port, 1, remedy});
  }
}

void AuditLog::begin_step(policy::Zone zone, int iteration) {
  step_members_.clear();
  write_member(step_members_, "zone", policy::name(zone));
  write_member(step_members_, "iteration", std::max(iteration, 0));
}

StepCounts AuditLog::end_step() {
  const std::uint64_t denials = std::exchange(step_denials_, 0);
  if (denials > kMaxDenialsLoggedPerStep) {
    const std::string unlisted = std::to_string(denials - kMaxDenialsLoggedPerStep);
    write({.kind = "request", .reason = unlisted + " more refusals in this step are not listed"});
    step_denials_ = 0;
  }
  return std::exchange(step_counts_, {});
}

AuditLog::Ticket AuditLog::open_line(const Record& record) {
  if (log_.bytes() >= kMaxLogBytes) {
    throw std::runtime_error(std::string(kAuditLogName) + " has reached its limit of " +
                             policy::format_size(kMaxLogBytes));
  }
  Ticket ticket{.id = ++last_id_};
  ticket.opening.reserve(384);
  ticket.opening.append("{").append(kIdMember).append(std::to_string(ticket.id));
  write_member(ticket.opening, "time", base::timestamp());
  ticket.opening += step_members_;
  record.write_subject(ticket.opening);
  return ticket;
}

AuditLog::Ticket AuditLog::announce(const Record& record) {
  Ticket ticket = open_line(record);
  if (free_slots_.empty()) free_slots_.push_back(slot_count_++);
  ticket.slot = free_slots_.back();
  free_slots_.pop_back();

  std::string& text = ticket.opening;
  text += '\n';
  const auto written = base::checked("write " + std::string(kSlotsName), [&] {
    return ::pwrite(slots_.get(), text.data(), text.size(), static_cast<off_t>(*ticket.slot * kSlotBytes));
  });
  if (std::cmp_less(written, text.size())) throw std::runtime_error("the audit log's disk is full");
  text.pop_back();
  return ticket;
}

void AuditLog::write(const Record& record, std::optional<Ticket> ticket) {
  if (record.allowed && record.passing_fault) ++step_counts_.upstream_failures;
  if (record.remedy) {
    // A client that inspection can't serve was on its way to a granted host, and has not strayed.
    if (!record.remedy->starts_with("--egress-tunnel")) ++step_counts_.refusals;
    count_refusal(as_logged(record.host), record.port, *record.remedy);
  }
  // Refusals cost a zone nothing, so it could otherwise fill the log with them.
  if (!ticket && ++step_denials_ > kMaxDenialsLoggedPerStep) return;
  if (!ticket) ticket = open_line(record);
  record.write_outcome(ticket->opening);
  log_.append_text(ticket->opening += '}');
  // The slot keeps its text, which is harmless now that the log has its id.
  if (ticket->slot) free_slots_.push_back(*ticket->slot);
}

void AuditLog::show_life() {
  const auto now = std::chrono::steady_clock::now();
  if (now - life_shown_ < kLifeInterval) return;
  life_shown_ = now;
  // The confined proxy may not set a file's time, so it writes the byte that the first slot starts with
  // anyway.
  base::checked("write " + std::string(kSlotsName), [&] { return ::pwrite(slots_.get(), "{", 1, 0); });
}

void AuditLog::sync() {
  if (log_.records() > 0) log_.sync();
}

}  // namespace bulkhead::proxy
