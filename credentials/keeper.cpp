#include "credentials/keeper.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <map>
#include <system_error>

#include <fmt/format.h>

#include "base/chained_log.h"
#include "base/helper_program.h"
#include "base/interrupts.h"
#include "credentials/provider.h"
#include "policy/halt.h"

namespace bulkhead::credentials {
namespace {

constexpr std::size_t kLongestKey = 8192;

base::Json minting_order(const policy::ModelSettings& model, const policy::BudgetPolicy& budget,
                         const base::Path& history, const std::string& egress_proxy) {
  const Endpoint endpoint = find_endpoint(model);
  return {{"service", model.mint_service},
          {"mint_command", model.mint_command},
          {"revoke_command", model.revoke_command},
          {"key_env", model.key_env},
          {"base_url", endpoint.origin + endpoint.prefix},
          {"egress_proxy", egress_proxy},
          {"cap_usd", budget.usd},
          {"lifetime_s", std::chrono::ceil<std::chrono::seconds>(model.token_lifetime).count()},
          {"history", history.string()},
          {"env", base::own_environment()}};
}

}  // namespace

bool is_key(std::string_view text) {
  return !text.empty() && text.size() <= kLongestKey &&
         std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

base::Json read_key_events(const base::Path& history) {
  base::Json events = base::Json::array();
  if (!std::filesystem::exists(history)) return events;
  base::scan_chained_log(history, [&](std::string_view line) {
    base::Json event = base::Json::parse(line);
    for (const char* link : {"v", "seq", "prev"}) event.erase(link);
    events.push_back(std::move(event));
  });
  return events;
}

base::Json summarise_keys(const base::Json& events) {
  std::map<std::string, std::string> alive;  // and why
  for (const base::Json& event : events) {
    const std::string id = event.value("key_id", "");
    if (event.at("event") == "revoked") {
      alive.erase(id);
    } else {
      alive[id] = event.value("error", "no revocation is recorded");
    }
  }
  base::Json summary{
      {"minted", !events.empty()}, {"revoked", !events.empty() && alive.empty()}, {"events", events}};
  base::Strings errors;
  for (const auto& [id, why] : alive) {
    errors.push_back(fmt::format("the minted key {} was NOT revoked ({}): revoke it by hand", id, why));
  }
  if (!errors.empty()) summary["error"] = base::join(errors, "; ");
  return summary;
}

base::Child start_keeper(base::Channel& channel) {
  auto [ours, theirs] = base::Channel::pair();
  channel = std::move(ours);
  return base::Child(
      {.argv = {base::helper_program("bulkhead-keeper")}, .err = STDERR_FILENO, .extra = {theirs.fd()}});
}

base::Json order_from_keeper(const base::Channel& channel, const base::Json& order) {
  // CBOR, because variables, commands and paths need not be UTF-8.
  std::string bytes;
  base::Json::to_cbor(order, bytes);
  channel.send(bytes);
  std::array<pollfd, 2> watched{{{channel.fd(), POLLIN}, {base::interrupt_fd(), POLLIN}}};
  while (watched[0].revents == 0) {
    base::checked("poll", [&] { return ::poll(watched.data(), watched.size(), -1); });
    base::throw_if_interrupted();
  }
  const auto message = channel.receive(kKeeperMessageLimit);
  return message ? base::Json::parse(message->bytes) : base::Json::object();
}

Keeper::Keeper(base::Path history) : history_(std::move(history)) {
  process_ = start_keeper(channel_);
}

Keeper::~Keeper() {
  channel_.close();
  // While it is still minting, it finishes and revokes alone.
  if (holds_key_) base::readable(process_.pidfd(), -1);
  if (process_.pidfd() >= 0 && !base::readable(process_.pidfd())) process_.detach();
}

std::string Keeper::mint(const policy::ModelSettings& model, const policy::BudgetPolicy& budget,
                         const std::string& egress_proxy) {
  const base::Json answer = order_from_keeper(channel_, minting_order(model, budget, history_, egress_proxy));
  if (!answer.contains("key")) {
    process_.wait();
    throw policy::Halt(policy::HaltReason::credential_scope_invalid,
                       "no key was minted: " + answer.value("error", "bulkhead-keeper ended early"));
  }
  holds_key_ = true;
  events_ = answer.at("events");
  return answer.at("key");
}

const base::Json& Keeper::revoke() {
  if (!std::exchange(holds_key_, false)) return events_;
  try {
    base::checked("shutdown", [&] { return ::shutdown(channel_.fd(), SHUT_WR); });
    if (const auto message = channel_.receive(kKeeperMessageLimit))
      events_ = base::Json::parse(message->bytes);
  } catch (const std::system_error& error) {
    events_.push_back({{"event", "revocation_failed"},
                       {"key_id", events_.back().at("key_id")},
                       {"time", base::timestamp()},
                       {"error", std::string("bulkhead-keeper is gone: ") + error.what()}});
  }
  process_.wait();
  return events_;
}

}  // namespace bulkhead::credentials
