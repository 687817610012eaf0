// bulkhead-keeper: mints one key for the controller, and revokes it when the controller is done or dead.

#include <poll.h>

#include <csignal>
#include <cstdio>
#include <optional>
#include <thread>

#include "base/chained_log.h"
#include "credentials/keeper.h"
#include "credentials/keeper/key_source.h"

namespace bulkhead::credentials {
namespace {

using base::Json;

constexpr int kRevokeAttempts = 3;
constexpr std::chrono::milliseconds kRevokePause{500};

void warn(const std::string& message) {
  // The run's receipt waits for this process, so an unread standard error must not hold it up.
  constexpr int kPatienceMs = 1000;
  if (pollfd room{STDERR_FILENO, POLLOUT}; ::poll(&room, 1, kPatienceMs) <= 0) return;
  std::fputs(("bulkhead: " + base::printable(message) + "\n").c_str(), stderr);
}

class History {
 public:
  // The log's lock makes this wait for the keeper of a crashed run that is still revoking.
  explicit History(const base::Path& path) {
    if (path.empty()) return;
    log_.emplace(path);
    events_ = read_key_events(path);
  }

  // A full disk must not stand between a key and its revocation.
  void add(const char* event, const MintedKey& minted, const std::string& error = "") {
    Json record{{"event", event}, {"key_id", minted.id}, {"time", base::timestamp()}};
    if (!error.empty()) record["error"] = error;
    events_.push_back(record);
    if (!log_) return;
    try {
      log_->append(record);
      log_->sync();
    } catch (const std::exception& failure) {
      warn(std::string("the key's history is incomplete: ") + failure.what());
    }
  }

  const Json& events() const { return events_; }

 private:
  std::optional<base::ChainedLog> log_;
  Json events_ = Json::array();
};

// False when the controller is gone.
bool answer(const base::Channel& channel, const Json& message) {
  try {
    channel.send(base::to_text(message));
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void revoke(KeySource& source, const MintedKey& minted, History& history) {
  std::string error;
  for (int attempt = 0; attempt < kRevokeAttempts; ++attempt) {
    std::this_thread::sleep_for(attempt * kRevokePause);
    try {
      source.revoke(minted);
      history.add("revoked", minted);
      return;
    } catch (const std::exception& failure) {
      error = failure.what();
    }
  }
  history.add("revocation_failed", minted, error);
  warn(summarise_keys(Json::array({history.events().back()})).at("error"));
}

void keep(const base::Channel& channel, const Json& order) {
  History history(order.at("history").get<std::string>());
  const auto source = make_key_source(order);
  MintedKey minted = source->mint();
  history.add("minted", minted);
  if (minted.fault.empty() && !is_key(minted.key)) {
    minted.fault = "what came back is not one key: it must be a single line with no space in it";
  }
  if (!minted.fault.empty()) {
    revoke(*source, minted, history);
    throw std::runtime_error(minted.fault);
  }
  if (answer(channel, {{"key", minted.key}, {"events", history.events()}})) base::readable(channel.fd(), -1);
  revoke(*source, minted, history);
  answer(channel, history.events());
}

}  // namespace
}  // namespace bulkhead::credentials

int main() {
  using namespace bulkhead;
  base::make_undumpable();
  // A service manager signals every process of a unit at once, and this one must outlive the controller.
  for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGQUIT, SIGPIPE}) std::signal(number, SIG_IGN);
  const base::Channel channel{base::Fd(credentials::kKeeperChannel)};
  try {
    const auto order = channel.receive(credentials::kKeeperMessageLimit);
    if (order) credentials::keep(channel, base::Json::from_cbor(order->bytes));
    return 0;
  } catch (const std::exception& error) {
    credentials::answer(channel, {{"error", error.what()}});
    return 1;
  }
}
