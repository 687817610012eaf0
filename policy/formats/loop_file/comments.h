#pragma once

#include <string_view>

#include "policy/formats/loop_file/yaml.h"

namespace bulkhead::policy {

// Each value of `root` that a `#` may have cut short against its author's will, as in `Fix issue #12`.
Diagnostics doubtful_comments(std::string_view text, const YamlNode& root);

}  // namespace bulkhead::policy
