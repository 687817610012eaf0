#pragma once

#include <zlib.h>

#include <map>
#include <string>

#include "base/crypto.h"

// Writes AWS's binary event stream. The test program must link zlib.
namespace bulkhead::test {

inline std::string network_order(std::size_t number, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
  return text;
}

inline std::string with_checksum(const std::string& bytes) {
  return bytes + network_order(::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()), 4);
}

inline std::string raw_frame(const std::string& headers, const std::string& payload) {
  const std::string lengths =
      network_order(headers.size() + payload.size() + 16, 4) + network_order(headers.size(), 4);
  return with_checksum(with_checksum(lengths) + headers + payload);
}

inline std::string frame(const std::map<std::string, std::string>& headers, const std::string& payload) {
  std::string packed;
  for (const auto& [name, value] : headers)
    packed += network_order(name.size(), 1) + name + '\7' + network_order(value.size(), 2) + value;
  return raw_frame(packed, payload);
}

inline std::string chunk_frame(const std::string& event) {
  return frame({{":message-type", "event"}, {":event-type", "chunk"}},
               R"({"bytes":")" + base::to_base64(event) + R"(","p":"abcd"})");
}

// A whole answer, with 1,000 tokens in and 200 out.
inline std::string bedrock_stream(const std::string& text) {
  return chunk_frame(
             R"({"type":"message_start","message":{"usage":{"input_tokens":1000,"output_tokens":1}}})") +
         chunk_frame(R"({"type":"content_block_delta","delta":{"text":")" + text + R"("}})") +
         chunk_frame(R"({"type":"message_delta","usage":{"output_tokens":200}})") +
         chunk_frame(R"({"type":"message_stop"})");
}

}  // namespace bulkhead::test
