#pragma once

#include <optional>
#include <string_view>

namespace bulkhead::runner::readers {

struct PrefixedLine {
  std::string_view label;  // the package or service, the same from one run to the next
  std::string_view rest;
};

// Takes off what a tool that runs several packages at once puts before each of their lines:
//
//   packages/a test: ...   pnpm -r          [0] ...          concurrently
//   @calc/a:test: ...      turbo            [@calc/a]: ...   yarn workspaces foreach
//   @calc/a: ...           lerna, nx        web-1  | ...     docker compose
//
// Many other lines look like these, so a match is only a guess.
std::optional<PrefixedLine> split_prefix(std::string_view line);

// Whether the line says which package's script follows, as npm and nx do when they add no prefixes.
bool is_package_heading(std::string_view line);

}  // namespace bulkhead::runner::readers
