// Reads each input as a request and as a response. What the proxy would send on must read back the same.

#include <algorithm>

#include "proxy/wire/body.h"
#include "proxy/wire/http.h"
#include "tests/fuzz/fuzzing.h"

namespace bulkhead {
namespace {

using namespace proxy;

// Where the input is cut must make no difference.
void fuzz_body(const Framing& framing, std::string_view input) {
  std::string whole, pieces, pending;
  BodyDecoder at_once(framing), bytewise(framing);
  const auto used = at_once.decode(input, whole);
  bool failed = false;
  for (std::size_t at = 0; at < input.size() && !failed && !bytewise.done(); ++at) {
    const auto taken = bytewise.decode(pending += input[at], pieces);
    failed = !taken;
    pending.erase(0, taken.value_or(0));
  }
  require(failed == !used && whole == pieces && (failed || at_once.done() == bytewise.done()));
}

template <typename Message>
void fuzz_message(std::string_view head, std::string_view rest, auto parse) {
  const auto parsed = parse(head);
  const auto* message = std::get_if<Message>(&parsed);
  if (message == nullptr) return;
  for (const auto& [name, value] : message->fields) {
    require(!name.empty() &&
            (name + value).find_first_of(std::string_view("\r\n\0", 3)) == std::string::npos);
  }
  const std::string text = serialise(*message);
  require(head_size(text) == text.size());
  const auto again = parse(text);
  // Only the field that the proxy adds can take a message past a limit.
  if (const auto* fault = std::get_if<Malformed>(&again)) {
    require(fault->reason == "header limit exceeded");
  } else {
    const Message& reread = std::get<Message>(again);
    require(reread.fields == message->fields || find_field(message->fields, "close") != nullptr);
    require(reread.framing.kind == message->framing.kind && reread.framing.length == message->framing.length);
  }
  fuzz_body(message->framing, rest);
}

}  // namespace

void fuzz(std::string_view input) {
  const auto size = head_size(input);
  if (!size) return;
  const std::string_view head = input.substr(0, *size);
  fuzz_message<RequestHead>(head, input.substr(*size), parse_request);
  fuzz_message<ResponseHead>(head, input.substr(*size),
                             [](std::string_view text) { return parse_response(text, "GET"); });
}

}  // namespace bulkhead
