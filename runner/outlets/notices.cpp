#include "runner/outlets/notices.h"

#include <algorithm>
#include <cctype>
#include <thread>

#include <fmt/format.h>

#include "base/crypto.h"
#include "base/interrupts.h"
#include "base/system.h"
#include "policy/formats/loopflow/reader.h"
#include "policy/formats/loopspec/reader.h"
#include "runner/host/admission.h"
#include "runner/outlets/launchers.h"
#include "runner/outlets/post.h"
#include "runner/record/store.h"

namespace bulkhead::runner {
namespace {

constexpr int kNoticeAttempts = 3;
constexpr int kFailuresBeforeMute = 5;
constexpr auto kMuteLength = std::chrono::minutes(15);

// What a loop file of either format asks for.
struct Audience {
  std::string loop;
  policy::loopspec::Notify notify;
};

Audience audience_of(const policy::FrozenFile& file) {
  if (file.format != policy::loopflow::kFormat) {
    const policy::loopspec::Spec spec = policy::loopspec::load(file);
    return {spec.id, spec.notify};
  }
  // A chat would take a name such as `<!channel>` for markup.
  const policy::loopflow::Program program = policy::loopflow::load_program(file);
  return {slug_of(program.name()), {"always", program.supervision.channels}};
}

std::string in_variable_form(std::string channel) {
  std::ranges::transform(channel, channel.begin(), [](unsigned char letter) {
    return static_cast<char>(std::isalnum(letter) != 0 ? std::toupper(letter) : '_');
  });
  return channel;
}

WebPost destination(const std::string& name) {
  const std::string channel = in_variable_form(name);
  for (const char* prefix : {"BULKHEAD_NOTIFY_", "LOOPY_NOTIFY_"}) {
    const auto url = base::env(prefix + channel + "_URL");
    if (!url) continue;
    WebPost post{.url = *url};
    if (const auto token = base::env(prefix + channel + "_TOKEN"))
      post.headers["Authorization"] = "Bearer " + *token;
    return post;
  }
  throw policy::UsageError("the loop file notifies a channel that leads nowhere; set " +
                           channel_variable(name));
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
bool notify_channel(const Audience& audience, const std::string& channel, const base::Json& notice,
                    const policy::EgressSettings& egress) {
  WebPost post = destination(channel);
  const base::Path file = state_dir() / "notices" / base::sha256_hex(audience.loop + "\n" + post.url);
  base::Json memory = exists(file) ? load_json(file) : base::Json::object();
  if (audience.notify.policy == "on-change" && memory["told"] == notice["digest"]) return false;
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
base::Json notice_of(const std::string& loop, const RunState& state) {
  const base::Json summary = summary_of(state);
  base::Json outcome = base::Json::object();
  for (const char* key : {"iteration", "loop", "state", "artifacts"}) {
    if (summary.contains(key)) outcome[key] = summary[key];
  }
  if (summary.contains("state_file")) outcome["state_file"] = summary["state_file"]["sha256"];
  const std::string reason(policy::name(*state.halt_reason));
  const std::string& run = state.run_id;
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

bool is_worth_telling(const RunState& run, const policy::loopspec::Notify& notify) {
  if (!run.halt_reason || run.halt_reason == policy::HaltReason::interrupted) return false;
  const bool failed =
      !run.succeeded() && run.exit_status != 0 && run.halt_reason != policy::HaltReason::human_required;
  return failed || notify.policy != "on-failure";
}

}  // namespace

std::string channel_variable(const std::string& channel) {
  return "BULKHEAD_NOTIFY_" + in_variable_form(channel) + "_URL";
}

void check_channels(const policy::loopspec::Notify& notify) {
  for (const auto& channel : notify.channels) host::check_notification(destination(channel).url);
}

std::vector<records::Record> send_notices(const RunState& run, const policy::RunSettings& settings) {
  const Audience audience = audience_of(settings.file);
  if (audience.notify.channels.empty() || !settings.oversight.notices ||
      !is_worth_telling(run, audience.notify))
    return {};
  const base::Json notice = notice_of(audience.loop.substr(0, 200), run);
  std::vector<records::Record> outcomes;
  for (const auto& channel : audience.notify.channels) {
    try {
      if (notify_channel(audience, channel, notice, settings.egress))
        outcomes.emplace_back(records::Notified{channel});
    } catch (const base::Interrupted&) {
      throw;
    } catch (const std::runtime_error& error) {
      outcomes.emplace_back(
          records::Warning{"the channel " + channel + " was not notified: " + error.what()});
    }
  }
  return outcomes;
}

}  // namespace bulkhead::runner
