#include "runner/cli/review_flags.h"

#include "policy/halt.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/run_choice.h"

namespace bulkhead::runner {

TrustFlags::TrustFlags(Invocation& call) {
  call.list("--key", "PEM", files_, "Trust this public key instead of your own; may be repeated");
  call.list("--keys", "DIR", folders_, "Likewise every .pem file in this folder");
}

RecordFlags::RecordFlags(Invocation& call) {
  add_workdir_flag(call);
  const auto choose = [this](const std::string& text) {
    if (!word_.empty() && word_ != text) throw policy::UsageError("name one run only");
    word_ = text_value(text);
  };
  call.option("RUN", "", choose,
              "A run's id, or a folder with its receipt and logs (default: the latest run)");
  call.option("--run-id", "ID", choose, "The same as RUN");
  trust_.emplace(call);
}

review::Record RecordFlags::open() const {
  const review::Keyring keyring = trust_->keyring();
  return review::open_record(review::choose_folder(word_), keyring);
}

}  // namespace bulkhead::runner
