#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "base/json_fwd.h"
#include "credentials/retry_time.h"
#include "credentials/usage.h"

namespace bulkhead::credentials {

// A request that must not reach the provider. The message is for the agent and the log.
class Unacceptable : public std::runtime_error {
 public:
  explicit Unacceptable(const std::string& reason, int status = 403)
      : std::runtime_error(reason), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

// What a request's cost depends on, besides its size and its model.
struct Demand {
  std::optional<std::uint64_t> output_limit;
  // Input that the provider adds or derives: tool preambles and images.
  std::uint64_t extra_tokens = 0;
  // Bytes of the body, such as an image's base64, that the model does not read as text.
  std::uint64_t encoded_bytes = 0;
  std::uint64_t images = 0;
  // A PDF, sound or film. However few its bytes, it may unpack to all that the model can read.
  bool has_document = false;
};

// The kind of error that a reply's body reports. Only a rate limit and an outage pass by themselves.
enum class Fault { none, rate_limit, outage, no_credit, other };

// What a reply has said so far.
struct Reading {
  Usage usage;
  bool counted = false;  // `usage` holds valid figures
  bool final = false;    // and no later event should change them
  bool began = false;    // the model has produced part of its answer
  bool stopped = false;  // the model has finished its answer
  Fault fault = Fault::none;
  RetryAdvice advice;  // of the error
  std::string model;
};

// One provider API's wire format.
struct Dialect {
  // Throws Unacceptable unless every field, tool and content part is known to make the provider neither
  // fetch nor store. Edits the body so that it stores nothing and the reply reports usage.
  Demand (*vet)(base::Json& body);
  // Lowers a vetted body's output limit, keeping it valid.
  void (*limit_output)(base::Json& body, std::uint64_t tokens);
  // Takes one event of a stream, or a whole reply. Accepts any JSON.
  void (*read)(const base::Json& event, Reading& reading);
};

extern const Dialect kMessages;
extern const Dialect kResponses;
// OpenAI has renamed Chat Completions' output limit; other servers know the old name.
extern const Dialect kOpenAiChat;
extern const Dialect kCompatibleChat;
extern const Dialect kGemini;

}  // namespace bulkhead::credentials
