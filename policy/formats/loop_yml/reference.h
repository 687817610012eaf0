#pragma once

#include <string>

#include "base/json_fwd.h"

// The table of keys, for editors and for people.
namespace bulkhead::policy {

base::Json loop_yml_schema();
// Markdown, with a table for each block and a row for each key.
std::string loop_yml_reference();

}  // namespace bulkhead::policy
