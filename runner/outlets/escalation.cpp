#include "runner/outlets/escalation.h"

#include <deque>

#include <fmt/format.h>

#include "base/system.h"
#include "clone/repository.h"
#include "runner/host/admission.h"
#include "runner/outlets/post.h"
#include "runner/record/diff_excerpt.h"
#include "runner/record/outputs.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kPacketEvents = 20;
constexpr std::size_t kPacketTextLimit = 8 << 10;
// GitHub takes 65,536 characters in an issue.
constexpr std::size_t kGitHubPacketLimit = 60'000;
// Slack splits a message at 4,000, which would put the rest of the packet outside its code block.
constexpr std::size_t kSlackPacketLimit = 3'400;

// Destinations are named by variables of bulkhead's own, so that a loop file which asks for a channel
// can't spend a token that the operator keeps for something else.
constexpr const char* kGitHubRepository = "BULKHEAD_GITHUB_REPOSITORY";
constexpr const char* kSlackWebhook = "BULKHEAD_SLACK_WEBHOOK";
constexpr const char* kAuditorWebhook = "BULKHEAD_AUDITOR_WEBHOOK";

std::string required_variable(const std::string& name, std::string_view what) {
  if (auto value = base::env(name)) return std::move(*value);
  throw policy::UsageError(
      fmt::format("to escalate on that channel, set {} to {}; or give --escalate file", name, what));
}

WebPost github_request() {
  const std::string and_token =
      base::env("GITHUB_TOKEN") ? "" : ", and GITHUB_TOKEN to a token for its issues";
  return github_post(required_variable(kGitHubRepository, "OWNER/NAME" + and_token), "issues");
}

WebPost slack_request() {
  return {.url = required_variable(kSlackWebhook, "the URL of an incoming webhook")};
}

WebPost auditor_request() {
  return {.url = required_variable(kAuditorWebhook, "the URL at which the auditor takes a packet")};
}

base::Json build_packet(const RunDir& run, const RunState& state, const base::Strings& fields) {
  std::deque<base::Json> events;
  records::Step check;
  base::Json last_green;
  read_journal(run.journal(), [&](const Event& event) {
    if (const auto* step = event.as<records::Step>(); step != nullptr && step->role == "check") check = *step;
    if (const auto* verdict = event.as<records::Verdict>(); verdict != nullptr && verdict->green)
      last_green = verdict->commit;
    events.push_back(encode(event));
    if (events.size() > kPacketEvents) events.pop_front();
  });
  std::string diff;
  std::string log;
  if (exists(run.repository())) {
    diff = ends_of_diff(*clone::Repository::open(run.repository()), state.base_commit, state.commit,
                        kPacketTextLimit);
    log = Outputs(run).printed_by(check);
  }
  base::Json packet{{"run_id", run.id()},
                    {"halt_reason", policy::name(*state.halt_reason)},
                    {"iteration", state.iteration},
                    {"last_green_commit", last_green},
                    {"heartbeat_ts", state.updated},
                    {"cumulative_usd", state.cost.usd},
                    {"check_log", base::printable(ends_of(log, kPacketTextLimit))},
                    {"working_diff", base::printable(diff)},
                    {"last_n_jsonl_events", events}};
  for (const auto& field : policy::kPacketFields) {
    if (!fields.empty() && std::ranges::find(fields, field) == fields.end()) packet.erase(field);
  }
  return packet;
}

// Zone text must not become a mention, a link or an image. As JSON in a code block with no backtick, and
// for Slack no angle bracket, it can't.
std::string as_code_block(const base::Json& packet, std::size_t limit) {
  std::string text;
  for (const char c : base::printable(base::to_text(packet, 1))) {
    const bool special = c == '`' || c == '<' || c == '>' || c == '&';
    text += special ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
  }
  return "```\n" + ends_of(text, limit) + "\n```";
}

std::string deliver(const RunDir& run, const std::string& channel, const RunState& state,
                    const base::Json& packet) {
  if (channel == "stdout") return "standard output";
  if (channel == "file") {
    const base::Path file = run.path / "escalation.json";
    store_json(file, packet);
    return file;
  }
  const std::string title =
      fmt::format("bulkhead run {} halted: {}", run.id(), policy::name(*state.halt_reason));
  const std::string text =
      fmt::format("To let it resume: `bulkhead ack {} --reviewer NAME`\n{}", run.id(),
                  as_code_block(packet, channel == "slack" ? kSlackPacketLimit : kGitHubPacketLimit));
  const policy::EgressSettings egress = stored_settings(run).egress;
  if (channel == "musketeer_auditor") {
    post_json(auditor_request(), packet, egress);
    return "the auditor";
  }
  if (channel == "slack") {
    post_json(slack_request(), {{"text", title + "\n" + text}}, egress);
    return "Slack";
  }
  const std::string link = post_json(github_request(), {{"title", title}, {"body", text}}, egress);
  return link.empty() ? "GitHub" : link;
}

}  // namespace

void check_channel(const std::string& channel) {
  if (std::ranges::find(policy::kEscalationChannels, channel) == policy::kEscalationChannels.end()) {
    throw policy::UsageError("there is no channel `" + channel + "`; choose " +
                             base::join(policy::kEscalationChannels, ", "));
  }
  if (channel == "github_issue") github_request();
  if (channel == "slack") host::check_notification(slack_request().url);
  if (channel == "musketeer_auditor") host::check_notification(auditor_request().url);
}

Escalation escalate(Journal& journal, const policy::EscalationSettings& settings) {
  check_channel(settings.channel);
  Escalation sent;
  sent.packet = build_packet(journal.run(), journal.state(), settings.packet);
  sent.ref = deliver(journal.run(), settings.channel, journal.state(), sent.packet);
  journal.log(records::Escalated{settings.channel, sent.ref, settings.block_resume});
  return sent;
}

}  // namespace bulkhead::runner
