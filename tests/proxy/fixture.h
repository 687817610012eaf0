#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/proxy/rig.h"

namespace bulkhead::test {

using runner::Grant;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

class ProxyTest : public testing::Test, public Rig {};

inline std::string say_hello(const std::string&) {
  return ok_response("hello");
}

inline auto has_status(int status) {
  return StartsWith("HTTP/1.1 " + std::to_string(status));
}

// The given members of each record, with spaces between them.
inline base::Strings columns(const std::vector<base::Json>& records, const base::Strings& names) {
  base::Strings rows;
  for (const base::Json& record : records) {
    base::Strings row;
    for (const std::string& name : names) {
      const base::Json value = record.value(name, base::Json("-"));
      row.push_back(value.is_string() ? value.get<std::string>() : value.dump());
    }
    rows.push_back(base::join(row, " "));
  }
  return rows;
}

}  // namespace bulkhead::test
