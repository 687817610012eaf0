#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace bulkhead::credentials {

// What a model asks its agent program to do. All of it is untrusted.
struct ToolCall {
  static constexpr std::size_t kMostArgumentBytes = 2 << 20;
  static constexpr std::size_t kMostNameBytes = 1 << 10;

  std::string name;
  std::string id;
  std::string arguments;  // JSON or, for a tool that takes free text, that text
  std::string model;
};

using ToolCallTaker = std::function<void(const ToolCall&)>;

}  // namespace bulkhead::credentials
