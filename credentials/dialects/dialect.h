#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "base/text.h"
#include "credentials/dialects/echoes.h"
#include "credentials/retry_time.h"
#include "credentials/usage.h"

namespace bulkhead::credentials {

// A request that must not reach the provider. The message is for the agent and the log.
class Unacceptable : public std::runtime_error {
 public:
  explicit Unacceptable(const std::string& reason, int status = 403, std::string flag = "")
      : std::runtime_error(reason), status_(status), flag_(std::move(flag)) {}
  int status() const { return status_; }
  // With which the operator can admit it, if there is one.
  const std::string& flag() const { return flag_; }

 private:
  int status_;
  std::string flag_;
};

// What a request may hold besides what the dialects know to be harmless.
struct Permissions {
  base::Strings tool_types;  // the operator's
  Echoes echoes;
};

// What part of a request weighs, besides its size.
struct Load {
  // Input that the provider adds or derives: tool preambles, images and pages.
  std::uint64_t extra_tokens = 0;
  // Bytes of the body, such as an image's base64, that the model does not read as text.
  std::uint64_t encoded_bytes = 0;
  std::uint64_t images = 0;
  // Sound, film or a PDF that can't be measured. However few its bytes, it may unpack to all that the model
  // can read.
  bool unbounded = false;

  Load& operator+=(const Load& other);
};

// What vetting learned of a request.
struct Demand {
  std::optional<std::uint64_t> output_limit;
  Load frame;               // of all but the conversation
  std::vector<Load> items;  // of each item of the conversation
  double surcharge = 1;     // on every rate, for the region asked for
  // The provider may leave some of it out, so its count says nothing sure of a longer request.
  bool trimmed = false;
  base::Strings dropped;  // the names of the fields that were taken out
  bool has_pdf = false;
};

// The kind of error that a reply's body reports. Only a rate limit and an outage pass by themselves.
enum class Fault { none, rate_limit, outage, no_credit, other };

// What a reply has said so far.
struct Reading {
  Usage usage;
  bool counted = false;            // `usage` holds valid figures
  bool final = false;              // and no later event should change them
  bool began = false;              // the model has produced part of its answer
  bool opened = false;             // it has started on one, if only by thinking in silence
  bool stopped = false;            // the model has finished its answer
  std::uint64_t output_bytes = 0;  // of the answer so far
  Fault fault = Fault::none;
  RetryAdvice advice;  // of the error
  std::string model;
  base::Strings echoes;                    // the fingerprints of blocks of unknown types
  std::shared_ptr<base::Json> open_block;  // such a block, while a stream adds to it
};

// One provider API's wire format.
struct Dialect {
  // The member of a request that grows from call to call.
  const char* conversation;
  // Throws Unacceptable unless every tool and content part is permitted, or known to make the provider
  // neither fetch nor store. Edits the body so that it has no unknown field, it stores nothing and the reply
  // reports usage.
  Demand (*vet)(base::Json& body, const Permissions& permissions);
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
