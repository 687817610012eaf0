// Reads each input as Bedrock's stream, and as the headers and the payload of a frame with sound checksums.

#include "credentials/logins/bedrock_reply.h"
#include "tests/fuzz/fuzzing.h"
#include "tests/support/servers/bedrock_frames.h"

namespace {

std::string translated(std::string_view stream, std::size_t cut) {
  bulkhead::credentials::Headers headers{{"content-type", "application/vnd.amazon.eventstream"}};
  const auto translator = bulkhead::credentials::read_bedrock_reply("", 200, headers);
  const std::string first = translator->feed(stream.substr(0, cut), false);
  return first + translator->feed(stream.substr(cut), true);
}

}  // namespace

void bulkhead::fuzz(std::string_view input) {
  const std::string text(input);
  for (const std::string& stream : {text, test::raw_frame(text, "{}"), test::chunk_frame(text)})
    require(translated(stream, 0) == translated(stream, stream.size() / 2));
}
