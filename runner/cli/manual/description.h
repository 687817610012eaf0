#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

// What the commands say of themselves, as data. Only the build uses this, to write the man page and the
// shells' completions.
namespace bulkhead::runner::manual {

// What a shell should offer as a value. With nothing set, it is free text.
struct Offer {
  base::Strings words;
  bool files = false;
  bool folders = false;
  bool runs = false;
  bool programs = false;

  bool operator==(const Offer&) const = default;
};

// A flag or an argument.
struct Parameter {
  std::string name;
  std::string letter;
  std::string value;  // empty for an argument, and for a flag that takes none
  std::string heading;
  std::string help;
  bool repeatable = false;
  Offer offer;

  bool operator==(const Parameter&) const = default;
};

struct Description {
  std::string_view name;
  std::string_view summary;
  std::string_view heading;
  std::vector<Parameter> arguments;
  std::vector<Parameter> flags;  // besides common_flags()
  base::Strings examples;        // lines of shell
};

std::vector<Description> describe_commands();
// Those that every command takes.
std::vector<Parameter> common_flags();

}  // namespace bulkhead::runner::manual
