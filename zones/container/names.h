#pragma once

#include <string>

#include "policy/zone.h"

// The names that reach a container engine's command line. None of them can be taken for an option.
namespace bulkhead::zones {

// Each returns its argument, or throws policy::UsageError.
std::string runtime_name(const std::string& text);
std::string image_name(const std::string& text);
std::string oci_runtime_name(const std::string& text);

// Throws policy::UsageError for a bad name, or for an image or an OCI runtime that nothing would use.
void check_runtime_choice(const policy::ZonePolicy& policy);

// Empty if none was named. Set-up runs where the check does, since it installs what the check needs.
const std::string& image_for(const policy::ZonePolicy& policy, policy::Zone zone);
// Throws policy::Halt, naming the flag, if none was named.
const std::string& required_image(const policy::ZonePolicy& policy, policy::Zone zone);

}  // namespace bulkhead::zones
