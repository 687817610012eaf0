#include "credentials/shared_spend.h"

#include <fcntl.h>

#include <stdexcept>

#include "base/json.h"

namespace bulkhead::credentials {
namespace {

constexpr int kRowVersion = 1;
// One sector, so that a write replaces all of a row or none.
constexpr std::size_t kRowBytes = 512;
// Locks are taken on single bytes. This one keeps tallies apart, and a row's second says that its run lives.
constexpr off_t kTallyByte = 0;

// Returns the kind of lock that stands in the way, for F_OFD_GETLK.
int lock_byte(int file, int command, short kind, off_t at) {
  struct flock lock{.l_type = kind, .l_whence = SEEK_SET, .l_start = at, .l_len = 1};
  return ::fcntl(file, command, &lock) == 0 ? lock.l_type : -1;
}

base::Json figures_of(const Spend& spend) {
  return {spend.usd, spend.input_tokens, spend.output_tokens};
}

Spend spend_of_figures(const base::Json& figures) {
  return {figures.at(0), figures.at(1), figures.at(2)};
}

}  // namespace

bool SharedSpend::is_beside(const base::Path& ledger) {
  // A link that leads nowhere counts: opening it then fails, where ignoring it would lift the cap.
  return !ledger.empty() && exists(symlink_status(ledger.parent_path() / kSharedSpendName));
}

SharedSpend::SharedSpend(const base::Path& ledger, const Balance& balance)
    : name_(ledger.parent_path() / kSharedSpendName),
      run_(ledger.parent_path().filename()),
      file_(base::open_file(name_, O_RDWR)) {
  Tally(*this).post(balance);
}

SharedSpend::Tally::Tally(const SharedSpend& spend) : spend_(spend) {
  base::checked("lock the shared budget",
                [&] { return lock_byte(spend_.file_.get(), F_OFD_SETLKW, F_WRLCK, kTallyByte); });
  try {
    read();
  } catch (const std::exception& error) {
    lock_byte(spend_.file_.get(), F_OFD_SETLK, F_UNLCK, kTallyByte);
    throw std::runtime_error(spend_.name_.string() + " is damaged, or from a later release (" + error.what() +
                             "); start a new run");
  }
}

SharedSpend::Tally::~Tally() {
  lock_byte(spend_.file_.get(), F_OFD_SETLK, F_UNLCK, kTallyByte);
}

void SharedSpend::Tally::read() {
  const int file = spend_.file_.get();
  std::optional<off_t> own;
  off_t at = 0;
  for (std::string text(kRowBytes, ' ');
       base::checked("read", [&] { return ::pread(file, text.data(), text.size(), at); }) > 0;
       at += kRowBytes) {
    const base::Json row = base::Json::parse(text);
    if (row.at("v") != kRowVersion) throw std::runtime_error("unknown version");
    if (row.at("run") == spend_.run_) {
      own = at;
      continue;
    }
    settled_ += spend_of_figures(row.at("settled"));
    set_aside_ += spend_of_figures(row.at("held"));
    const Spend reserved = spend_of_figures(row.at("reserved"));
    if (reserved == Spend{}) continue;
    const bool lives = lock_byte(file, F_OFD_GETLK, F_WRLCK, at + 1) == F_RDLCK;
    (lives ? set_aside_ : settled_) += reserved;
    calls_in_flight_ = calls_in_flight_ || lives;
  }
  own_row_ = own.value_or(at);
}

void SharedSpend::Tally::post(const Balance& balance, const Spend& about_to_reserve) const {
  const int file = spend_.file_.get();
  std::string text = base::to_text({{"v", kRowVersion},
                                    {"run", spend_.run_},
                                    {"settled", figures_of(balance.settled)},
                                    {"held", figures_of(balance.held)},
                                    {"reserved", figures_of(balance.reserved() + about_to_reserve)}});
  text.resize(kRowBytes - 1, ' ');
  base::checked("claim a row of the shared budget",
                [&] { return lock_byte(file, F_OFD_SETLK, F_RDLCK, own_row_ + 1); });
  base::checked("find a row of the shared budget", [&] { return ::lseek(file, own_row_, SEEK_SET); });
  base::write_all(file, text + "\n");
  if (about_to_reserve != Spend{}) base::checked("sync the shared budget", [&] { return ::fdatasync(file); });
}

}  // namespace bulkhead::credentials
