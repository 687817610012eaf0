#pragma once

#include <optional>
#include <string>

#include "runner/cli/invocation.h"
#include "runner/review/record.h"

namespace bulkhead::runner {

// --key and --keys: whose signatures count.
class TrustFlags {
 public:
  explicit TrustFlags(Invocation& call);
  review::Keyring keyring() const { return {files_, folders_}; }

 private:
  base::Strings files_;
  base::Strings folders_;
};

// One run of this user's or one folder from anywhere, and whose signatures count.
class RecordFlags {
 public:
  explicit RecordFlags(Invocation& call);
  review::Record open() const;
  // As it is now, though another run may since have become the latest.
  review::Record reopen(const review::Record& record) const {
    return review::open_record(record.folder, trust_->keyring());
  }

 private:
  std::string word_;
  std::optional<TrustFlags> trust_;
};

}  // namespace bulkhead::runner
