#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace bulkhead::runner::instructions {

// Offers `take` each path that Markdown imports as `@path`, outside code. Those that it takes are put in
// backticks, so that the agent does not look for them again from wherever the text is staged.
std::string settle_imports(std::string_view text, const std::function<bool(const std::string& path)>& take);

}  // namespace bulkhead::runner::instructions
