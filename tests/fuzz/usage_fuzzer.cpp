// Reads each input as a model request and as a provider's reply, in every dialect.

#include <cstdlib>

#include "credentials/conversations.h"
#include "credentials/dialects/pdf_extent.h"
#include "credentials/dialects/reply_reader.h"
#include "credentials/inflater.h"
#include "credentials/redactor.h"
#include "credentials/retry_time.h"
#include "credentials/vetted_request.h"

namespace bulkhead::credentials {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

// What is sent upstream must pass the same vetting unchanged, also with its limit lowered.
void fuzz_request(const char* provider_name, const char* target, std::string_view body) {
  const Provider& provider = find_provider(provider_name);
  VettedRequest vetted;
  try {
    vetted = vet_request({"POST", target, {}, std::string(body)}, provider);
  } catch (const Unacceptable&) {
    return;
  }
  const Outline outline(vetted, Price());
  Conversations conversations;
  const std::uint64_t by_bytes = conversations.forecast(outline).most;
  conversations.remember(outline, {.uncached = 1});
  require(conversations.forecast(outline).most <= by_bytes + 1);
  require(vet_request({"POST", target, {}, vetted.text}, provider).body == vetted.body);
  vetted.sampling();
  const std::uint64_t limit = 32 + body.size() * 7 % 2000;
  vetted.limit_output(limit);
  const auto lowered = vet_request({"POST", target, {}, vetted.text}, provider).demand.output_limit;
  require(lowered && *lowered <= limit);
}

// Where the body is cut must make no difference.
void fuzz_reply(const Dialect& dialect, std::string_view head, std::string_view tail) {
  ReplyReader whole(dialect);
  whole.feed(std::string(head).append(tail));
  ReplyReader cut(dialect);
  cut.feed(head);
  cut.feed(tail);
  const Reading& first = whole.finish();
  const Reading& second = cut.finish();
  require(first.usage == second.usage && first.final == second.final && first.model == second.model);
  require(first.usage.input() < 10'000'000'000 && first.usage.output < 10'000'000'000);
}

// However odd the time that a provider names, it must be one that can be computed with.
void fuzz_retry_time(const std::string& value) {
  const RetryAdvice advice =
      advice_in_headers({{"date", value}, {"retry-after", value}, {"x-ratelimit-reset", value}}, Instant());
  require(advice.asked == advice.refilled);
  require(std::chrono::abs(advice.asked.value_or(Instant()) - Instant()) < std::chrono::years(100'000));
}

void fuzz_filters(std::string_view head, std::string_view tail) {
  const std::string secret = "keykey-1";
  Redactor redactor(secret);
  std::string seen = redactor.feed(head, false);
  seen += redactor.feed(tail, true);
  require(seen.size() == head.size() + tail.size() && seen.find(secret) == std::string::npos);
  Inflater inflater;
  inflater.feed(head);
  inflater.feed(tail);
}

}  // namespace
}  // namespace bulkhead::credentials

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace bulkhead::credentials;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  fuzz_request("anthropic", "/v1/messages", input);
  fuzz_request("openai", "/v1/responses", input);
  fuzz_request("openai", "/v1/chat/completions", input);
  fuzz_request("gemini", "/v1beta/models/m:generateContent", input);
  const std::size_t cut = size == 0 ? 0 : data[size / 2] * size / 256;
  for (const Dialect* dialect : {&kMessages, &kResponses, &kOpenAiChat, &kGemini}) {
    fuzz_reply(*dialect, input.substr(0, cut), input.substr(cut));
  }
  measure_pdf(input);
  fuzz_retry_time(std::string(input));
  fuzz_filters(input.substr(0, cut), input.substr(cut));
  return 0;
}
