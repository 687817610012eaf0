#pragma once

#include "runner/scan/yardstick/check_reach.h"
#include "runner/scan/yardstick/usage.h"
#include "runner/scan/yardstick/yardstick.h"

namespace bulkhead::runner::yardstick {

// Gives whole files their roles. A file that the baseline has is judged there, so that a change can't turn a
// test into product by importing or emptying it.
class Roles {
 public:
  Roles(const Tree& baseline, const Tree& result, const CheckReach& reach, const Identities& reported,
        const base::Strings& changed);

  FileRole of(const std::string& path);

 private:
  const Tree& home_of(const std::string& path) const { return baseline_.has(path) ? baseline_ : result_; }
  bool in_doubt(const std::string& path) const;
  bool is_known_test(const std::string& path) const;
  bool holds_a_suite(const std::string& path) const;
  bool is_rust_test_module(const std::string& path) const;
  bool shadows_a_tool(const std::string& path) const;
  bool shadows_a_header(const std::string& path) const;
  std::optional<FileRole> role_as_configuration(const std::string& path) const;

  const Tree& baseline_;
  const Tree& result_;
  const CheckReach& reach_;
  const Identities& reported_;
  const base::Strings& changed_;
  Identities scripts_;
  Identities suites_;  // changed files that only their contents show to be tests
  Usage old_usage_;
  Usage new_usage_;
};

}  // namespace bulkhead::runner::yardstick
