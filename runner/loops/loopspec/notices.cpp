#include "runner/loops/loopspec/notices.h"

#include <algorithm>
#include <cctype>
#include <thread>

#include <fmt/format.h>

#include "base/interrupts.h"
#include "policy/formats/loopspec/reader.h"
#include "runner/engine/halting.h"
#include "runner/engine/summary.h"
#include "runner/host/admission.h"
#include "runner/notify/post.h"

namespace bulkhead::runner {
namespace {

constexpr int kNoticeAttempts = 3;
constexpr int kFailuresBeforeMute = 5;
constexpr auto kMuteLength = std::chrono::minutes(15);

WebPost destination(std::string channel) {
  std::ranges::transform(channel, channel.begin(), [](unsigned char letter) {
    return static_cast<char>(std::isalnum(letter) != 0 ? std::toupper(letter) : '_');
  });
  for (const char* prefix : {"BULKHEAD_NOTIFY_", "LOOPY_NOTIFY_"}) {
    const auto url = base::env(prefix + channel + "_URL");
    if (!url) continue;
    WebPost post{.url = *url};
    if (const auto token = base::env(prefix + channel + "_TOKEN"))
      post.headers["Authorization"] = "Bearer " + *token;
    return post;
  }
  throw policy::UsageError("the loop file notifies a channel that leads nowhere; set BULKHEAD_NOTIFY_" +
                           channel + "_URL");
}

void post_with_retries(const WebPost& post, const base::Json& notice, const policy::EgressSettings& egress) {
  for (int attempt = 1;; ++attempt) {
    try {
      post_json(post, notice, egress);
      return;
    } catch (const policy::Halt&) {
      if (attempt == kNoticeAttempts) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(250) * attempt);
    }
  }
}

// Each firing of a schedule is a new run, so what a channel was last told is kept beside the runs. Returns
// whether there was anything to tell.
bool notify_channel(const policy::loopspec::Spec& spec, const std::string& channel, const base::Json& notice,
                    const policy::EgressSettings& egress) {
  WebPost post = destination(channel);
  const base::Path file = state_dir() / "notices" / base::sha256_hex(spec.id + "\n" + post.url);
  base::Json memory = exists(file) ? load_json(file) : base::Json::object();
  if (spec.notify.policy == "on-change" && memory["told"] == notice["digest"]) return false;
  const auto now = std::chrono::system_clock::now();
  if (base::parse_timestamp(memory.value("muted_until", "")) > now)
    throw std::runtime_error("it keeps failing, and is muted until " + memory.value("muted_until", ""));

  // It counts as a failure until it is known not to be one.
  memory["failures"] = memory.value("failures", 0) + 1;
  if (memory["failures"] >= kFailuresBeforeMute) memory["muted_until"] = base::timestamp(now + kMuteLength);
  base::make_private_dirs(file.parent_path());
  store_json(file, memory);
  post.headers["Idempotency-Key"] = base::sha256_hex(channel + base::to_text(notice));
  post_with_retries(post, notice, egress);
  store_json(file, {{"told", notice["digest"]}});
  return true;
}

// No text that a zone wrote is sent, only a hash of it.
base::Json notice_of(const std::string& loop, const base::Json& summary) {
  base::Json outcome = base::Json::object();
  for (const char* key : {"iteration", "loop", "state", "artifacts"}) {
    if (summary.contains(key)) outcome[key] = summary[key];
  }
  if (summary.contains("state_file")) outcome["state_file"] = summary["state_file"]["sha256"];
  const std::string reason = summary["halt_reason"];
  const std::string run = summary["run_id"];
  return {{"version", 1},
          {"loop", loop},
          {"run_id", run},
          {"halt_reason", reason},
          {"exit_status", summary["exit_status"]},
          {"iteration", summary["iteration"]},
          {"artifacts", summary.value("artifacts", base::Json::array()).size()},
          {"digest", base::sha256_hex(reason + base::to_text(outcome))},
          {"text", fmt::format("bulkhead run {} of {}: {}", run, loop, reason)}};
}

bool is_worth_telling(const base::Json& summary, const policy::loopspec::Notify& notify) {
  const auto reason = halt_reason(summary);
  if (!reason || reason == policy::HaltReason::interrupted) return false;
  const bool failed =
      !succeeded(summary) && summary["exit_status"] != 0 && reason != policy::HaltReason::human_required;
  return failed || notify.policy != "on-failure";
}

}  // namespace

void check_channels(const policy::loopspec::Notify& notify) {
  for (const auto& channel : notify.channels) host::check_notification(destination(channel).url);
}

base::Strings send_notices(const RunDir& run, const policy::RunSettings& settings) {
  const policy::loopspec::Spec spec = policy::loopspec::load(settings.file);
  if (spec.notify.channels.empty() || !settings.oversight.notices) return {};
  const base::Json summary = current_summary(run);
  if (!is_worth_telling(summary, spec.notify)) return {};
  const base::Json notice = notice_of(spec.id.substr(0, 200), summary);
  base::Strings told;
  base::Strings warnings;
  for (const auto& channel : spec.notify.channels) {
    try {
      if (notify_channel(spec, channel, notice, settings.egress)) told.push_back(channel);
    } catch (const base::Interrupted&) {
      throw;
    } catch (const std::runtime_error& error) {
      warnings.push_back("the channel " + channel + " was not notified: " + error.what());
    }
  }
  if (told.empty() && warnings.empty()) return {};
  try {
    amend_halted_run(run, [&](const base::Json&, Journal& journal) {
      for (const auto& channel : told) journal.record("notified", {{"channel", channel}});
      for (const auto& warning : warnings) journal.record("warning", {{"message", warning}});
    });
  } catch (const policy::Halt& busy) {
    // Whoever was told may have answered the run's gate and resumed it already.
    warnings.push_back(std::string("the notices are not in the journal: ") + busy.what());
  }
  return warnings;
}

}  // namespace bulkhead::runner
