// bulkhead-keeper: mints one key for the controller, and revokes it when the controller is done or dead.
// Or, for --login, fetches a secret for the controller and then renews it whenever the proxy asks.

#include <csignal>
#include <optional>
#include <thread>

#include "base/chained_log.h"
#include "credentials/keeper.h"
#include "credentials/keeper/key_source.h"
#include "credentials/keeper/login_source.h"
#include "credentials/keeper/operator_command.h"
#include "credentials/logins/login_keeper.h"

namespace bulkhead::credentials {
namespace {

using base::Json;

constexpr int kRevokeAttempts = 3;
constexpr std::chrono::milliseconds kRevokePause{500};
constexpr std::chrono::seconds kRenewalGap{1};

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

Json renewal(LoginSource& source, bool refused) {
  try {
    return {{"login", pack_login(source.fetch(refused))}};
  } catch (const std::exception& failure) {
    warn(std::string("the login was not renewed: ") + failure.what());
    return {{"error", ""}, {"lasting", dynamic_cast<const SignedOut*>(&failure) != nullptr}};
  }
}

void keep_login(const base::Channel& channel, const Json& order) {
  const auto source = make_login_source(order);
  answer(channel, {{"login", pack_login(source->fetch(false))}});
  auto next = std::chrono::steady_clock::now();
  while (const auto question = channel.receive(kLoginRefused.size())) {
    // The zone's calls prompt these questions, and must not be able to run the operator's command in a loop.
    std::this_thread::sleep_until(next);
    answer(channel, renewal(*source, question->bytes == kLoginRefused));
    next = std::chrono::steady_clock::now() + kRenewalGap;
  }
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
    if (!order) return 0;
    const base::Json asked = base::Json::from_cbor(order->bytes);
    (asked.contains("login") ? credentials::keep_login : credentials::keep)(channel, asked);
    return 0;
  } catch (const std::exception& error) {
    credentials::answer(channel, {{"error", error.what()}});
    return 1;
  }
}
