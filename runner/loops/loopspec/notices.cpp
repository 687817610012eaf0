#include "runner/loops/loopspec/notices.h"

#include <algorithm>
#include <cctype>
#include <thread>

#include <fmt/format.h>

#include "base/interrupts.h"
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

void post_with_retries(const WebPost& post, const base::Json& notice) {
  for (int attempt = 1;; ++attempt) {
    try {
      post_json(post, notice);
      return;
    } catch (const policy::Halt&) {
      if (attempt == kNoticeAttempts) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(250) * attempt);
    }
  }
}

// Each firing of a schedule is a new run, so what a channel was last told is kept beside the runs.
void notify_channel(Engine& engine, const policy::loopspec::Spec& spec, const std::string& channel,
                    const base::Json& notice) {
  WebPost post = destination(channel);
  const base::Path file = state_dir() / "notices" / base::sha256_hex(spec.id + "\n" + post.url);
  base::Json memory = exists(file) ? load_json(file) : base::Json::object();
  if (spec.notify.policy == "on-change" && memory["told"] == notice["digest"]) return;
  const auto now = std::chrono::system_clock::now();
  if (base::parse_timestamp(memory.value("muted_until", "")) > now)
    throw std::runtime_error("it keeps failing, and is muted until " + memory.value("muted_until", ""));

  // It counts as a failure until it is known not to be one.
  memory["failures"] = memory.value("failures", 0) + 1;
  if (memory["failures"] >= kFailuresBeforeMute) memory["muted_until"] = base::timestamp(now + kMuteLength);
  base::make_private_dirs(file.parent_path());
  store_json(file, memory);
  post.headers["Idempotency-Key"] = base::sha256_hex(channel + base::to_text(notice));
  post_with_retries(post, notice);
  store_json(file, {{"told", notice["digest"]}});
  engine.remark("notified", {{"channel", channel}});
}

}  // namespace

void check_channels(const policy::loopspec::Notify& notify) {
  for (const auto& channel : notify.channels) destination(channel);
}

void send_notices(Engine& engine, const policy::loopspec::Spec& spec, const Conclusion& end) {
  const int status = end.exit_status.value_or(policy::exit_status(end.reason));
  const bool failed = status != 0 && end.reason != policy::HaltReason::human_required;
  if (spec.notify.channels.empty() || (spec.notify.policy == "on-failure" && !failed)) return;
  // No text that a zone wrote is sent, only a hash of it.
  const base::Json& result = engine.extras();
  const std::string_view reason = policy::name(end.reason);
  const base::Json notice{
      {"version", 1},
      {"loop", spec.id.substr(0, 200)},
      {"run_id", engine.run().id()},
      {"halt_reason", reason},
      {"exit_status", status},
      {"iteration", result["iteration"]},
      {"artifacts", result.value("artifacts", base::Json::array()).size()},
      {"digest", base::sha256_hex(std::string(reason) + base::to_text(result))},
      {"text", fmt::format("bulkhead run {} of {}: {}", engine.run().id(), spec.id.substr(0, 200), reason)}};
  for (const auto& channel : spec.notify.channels) {
    try {
      notify_channel(engine, spec, channel, notice);
    } catch (const base::Interrupted&) {
      throw;
    } catch (const std::runtime_error& error) {
      engine.remark("warning",
                    {{"message", "the channel " + channel + " was not notified: " + error.what()}});
    }
  }
}

}  // namespace bulkhead::runner
