#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "proxy/io/stream.h"
#include "proxy/wire/body.h"

// Moves messages and bytes between streams. Nothing is read until what came before has been written, so a
// slow peer slows its partner down and costs no more memory than a fast one.
namespace bulkhead::proxy {

// Gets each piece of a body or stream, and returns what to pass on.
using Filter = std::function<std::string(std::string_view piece, bool last)>;

// The size of the head at the start of the stream's input: 0 if the peer closed first, and more than
// kMaxHeaderBytes if it is too large.
Task<std::size_t> read_head(Stream& from);

// Passes over interim responses.
Task<ResponseHead> read_response(Stream& server, std::string_view request_method);

// Appends the content that has arrived, without waiting.
void take_content(Stream& from, BodyDecoder& decoder, std::string& content);
Task<> await_content(Stream& from, BodyDecoder& decoder);

// Drops what the client is still sending. Closing with input unread would reset the connection, and the
// client would lose its answer.
Task<> close_gently(Stream& client, std::string_view last_words);

class RelayObserver {
 public:
  virtual ~RelayObserver() = default;

  virtual void bytes_arrived(Side from) = 0;
  // For a failure that is not thrown.
  virtual void broke(const PeerError& error) = 0;
};

struct Relay {
  RelayObserver& observer;
  Stream& from;
  Stream& to;
  std::uint64_t& count;  // of the content; from a zone, of the head and framing too
  Filter filter;

  // Sends `head`, with as much of the body as is already there, and then each piece as it comes.
  Task<> message(std::string head, Framing framing_in, Framing framing_out, bool then_close);
  // Sends all bytes and then their end. A failure aborts both streams, and is not thrown.
  Task<> everything();
};

}  // namespace bulkhead::proxy
