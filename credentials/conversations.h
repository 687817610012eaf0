#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <vector>

#include "credentials/prices.h"
#include "credentials/usage.h"
#include "credentials/vetted_request.h"

namespace bulkhead::credentials {

// A request cut into the parts by which a later one is recognised as its extension. A part's tokens are the
// most that it can have: no tokenizer makes more of a text than it has bytes.
struct Outline {
  struct Part {
    std::string hash;
    std::uint64_t tokens = 0;
    bool unbounded = false;
  };

  Outline(const VettedRequest& request, const Price& price);

  // The conversation. Each hash also covers the items before, and the settings that decide how they are read.
  std::vector<Part> items;
  // Each tool, each block of the system prompt and each other field.
  std::vector<Part> frame;
  Part added;  // what the provider puts around those, or derives from them
  std::uint64_t model_capacity = 0;
};

// A request's input, in tokens.
struct Forecast {
  std::uint64_t most = 0;
  bool unbounded = false;  // a file made that all that the model can read
  Usage likely;            // for a call whose reply never tells
};

// What the provider counted for the latest calls. An agent sends its whole conversation each time, so that
// count bounds the next call several times more tightly than the bytes do.
class Conversations {
 public:
  Forecast forecast(const Outline& request) const;
  void remember(const Outline& request, const Usage& usage);

 private:
  struct Counted {
    std::size_t items = 0;
    std::string hash;  // of the last of them
    std::multiset<std::string> frame;
    std::uint64_t bound = 0;  // by its bytes
    Usage usage;
  };

  const Counted* longest_beginning(const Outline& request) const;

  std::deque<Counted> latest_;
};

}  // namespace bulkhead::credentials
