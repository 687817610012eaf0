#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runner/review/findings.h"

namespace bulkhead::runner::review {

// A served page keeps itself up to date from its own address. A file fetches nothing.
enum class Delivery : std::uint8_t { file, served };

// One page that runs no script but its own, and can be read without that.
std::string html_report(const Record& record, const std::vector<Finding>& findings, Delivery delivery);

}  // namespace bulkhead::runner::review
