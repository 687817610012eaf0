#include "credentials/logins/bedrock_reply.h"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "base/crypto.h"
#include "credentials/dialects/strict_json.h"
#include "credentials/dialects/vetting.h"
#include "credentials/logins/event_frames.h"

namespace bulkhead::credentials {
namespace {

using base::Json;

constexpr std::size_t kLargestShortReply = 1 << 20;

// Agents and the meter decide by these names whether to try again.
const char* anthropic_error_type(int status) {
  switch (status) {
    case 401:
      return "authentication_error";
    case 403:
      return "permission_error";
    case 404:
      return "not_found_error";
    case 429:
      return "rate_limit_error";
    case 503:
      return "overloaded_error";
    default:
      return status >= 500 || status == 408 || status == 424 ? "api_error" : "invalid_request_error";
  }
}

// The status that the same fault has outside a stream.
int status_of_exception(std::string_view name) {
  if (name == "throttlingException") return 429;
  if (name == "serviceUnavailableException") return 503;
  return name == "validationException" ? 400 : 500;
}

Json anthropic_error(int status, std::string_view said) {
  const Json body = parse_strictly(said).value_or(nullptr);
  // A gateway in front of Bedrock may have translated it already.
  if (member(body, "error").is_object()) return {{"type", "error"}, {"error", body["error"]}};
  for (const char* name : {"message", "Message"}) {
    if (!text_of(body, name).empty()) said = text_of(body, name);
  }
  return {{"type", "error"}, {"error", {{"type", anthropic_error_type(status)}, {"message", said}}}};
}

std::string as_server_sent(const Json& event) {
  return fmt::format("event: {}\ndata: {}\n\n", text_of(event, "type"), base::to_text(event));
}

class StreamTranslator final : public BodyTranslator {
 public:
  std::string feed(std::string_view piece, bool last) override {
    std::string events;
    for (EventFrame& frame : frames_.feed(piece)) {
      if (!unreadable_) events += translate(frame);
    }
    unreadable_ = unreadable_ || frames_.malformed() || (last && frames_.in_mid_frame());
    return events;
  }

  bool malformed() const override { return unreadable_; }

 private:
  std::string translate(EventFrame& frame) {
    if (frame.headers[":message-type"] != "event") {
      const int status = status_of_exception(frame.headers[":exception-type"]);
      return as_server_sent(
          anthropic_error(status, frame.payload.empty() ? frame.headers[":error-message"] : frame.payload));
    }
    if (frame.headers[":event-type"] != "chunk") return "";
    const Json chunk = parse_strictly(frame.payload).value_or(nullptr);
    const auto event = parse_strictly(base::from_base64(text_of(chunk, "bytes")).value_or(""));
    unreadable_ = !event;
    // One with no name is a gateway's keep-alive. A name must not end its line.
    return event && is_model_name(text_of(*event, "type")) ? as_server_sent(*event) : "";
  }

  EventFrames frames_;
  bool unreadable_ = false;
};

class WholeTranslator final : public BodyTranslator {
 public:
  explicit WholeTranslator(std::function<Json(std::string_view)> translate)
      : translate_(std::move(translate)) {}

  std::string feed(std::string_view piece, bool last) override {
    if (!malformed()) body_ += piece;
    return last && !malformed() ? base::to_text(translate_(body_)) : "";
  }

  bool malformed() const override { return body_.size() > kLargestShortReply; }

 private:
  std::function<Json(std::string_view)> translate_;
  std::string body_;
};

Json anthropic_count(std::string_view said) {
  return {{"input_tokens", member(parse_strictly(said).value_or(nullptr), "inputTokens")}};
}

}  // namespace

std::unique_ptr<BodyTranslator> read_bedrock_reply(std::string_view target, int status, Headers& headers) {
  const auto relabel = [&](const char* type) {
    std::erase_if(headers, [](const auto& header) { return header.first == "content-type"; });
    headers.emplace_back("content-type", type);
  };
  if (status >= 300) {
    relabel("application/json");
    return std::make_unique<WholeTranslator>(
        [status](std::string_view said) { return anthropic_error(status, said); });
  }
  if (target.ends_with(kBedrockCountAction)) return std::make_unique<WholeTranslator>(anthropic_count);
  const bool framed = std::ranges::any_of(headers, [](const auto& header) {
    return header.first == "content-type" &&
           base::to_lower(header.second).starts_with("application/vnd.amazon.eventstream");
  });
  if (!framed) return nullptr;
  relabel("text/event-stream");
  return std::make_unique<StreamTranslator>();
}

}  // namespace bulkhead::credentials
