#include "proxy/server/transfer.h"

#include <fcntl.h>

#include <array>
#include <vector>

namespace bulkhead::proxy {
namespace {

constexpr int kMaxInterimResponses = 16;
constexpr std::chrono::seconds kLingerTime{2};
constexpr int kPipeBytes = 1 << 20;
constexpr std::size_t kMaxPipes = 8;

// A pipe through which the kernel moves bytes between sockets without copying them. Tunnels borrow one only
// while bytes are in it; when all are out, the result is empty.
class BorrowedPipe {
 public:
  BorrowedPipe() {
    if (spare.empty() && lent < kMaxPipes) add_spare();
    if (spare.empty()) return;
    pipe_ = std::move(spare.back());
    spare.pop_back();
    ++lent;
  }
  BorrowedPipe(const BorrowedPipe&) = delete;
  ~BorrowedPipe() {
    if (!*this) return;
    --lent;
    if (held == 0) spare.push_back(std::move(pipe_));
  }

  explicit operator bool() const { return static_cast<bool>(pipe_.read); }

  ssize_t fill_from(int socket) const {
    return ::splice(socket, nullptr, pipe_.write.get(), nullptr, kPipeBytes, SPLICE_F_NONBLOCK);
  }
  ssize_t drain_to(int socket) const {
    return ::splice(pipe_.read.get(), nullptr, socket, nullptr, held, SPLICE_F_NONBLOCK);
  }

  std::size_t held = 0;

 private:
  static void add_spare() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return;
    // Where the user's quota refuses this, the usual size is only slower.
    ::fcntl(ends[0], F_SETPIPE_SZ, kPipeBytes);
    spare.push_back({base::Fd(ends[0]), base::Fd(ends[1])});
  }

  static inline std::vector<base::Pipe> spare;
  static inline std::size_t lent = 0;

  base::Pipe pipe_;
};

void count_input(Relay& relay, std::size_t bytes) {
  relay.count += bytes;
  if (bytes > 0) relay.observer.bytes_arrived(relay.from.side());
}

// Moves what is waiting. False when that takes an ordinary read: at the stream's end, or without a pipe.
Task<bool> splice_once(Relay& relay) {
  BorrowedPipe pipe;
  if (!pipe) co_return false;
  const ssize_t filled = pipe.fill_from(relay.from.socket().fd());
  if (filled < 0 && errno != EAGAIN) relay.from.fail_with_errno();
  if (filled <= 0) co_return false;
  pipe.held = filled;
  count_input(relay, pipe.held);
  while (pipe.held > 0) {
    const ssize_t sent = pipe.drain_to(relay.to.socket().fd());
    if (sent < 0 && errno != EAGAIN) relay.to.fail_with_errno();
    if (sent > 0) pipe.held -= sent;
    if (pipe.held > 0) co_await relay.to.socket().writable();
  }
  co_return true;
}

Task<> pass_input_on(Relay& relay, bool last) {
  const std::string_view input = relay.from.input();
  const std::string output = relay.filter ? relay.filter(input, last) : std::string(input);
  count_input(relay, input.size());
  relay.from.consume(input.size());
  co_await relay.to.write(output, last);
}

}  // namespace

Task<std::size_t> read_head(Stream& from) {
  for (std::size_t searched = 0;;) {
    if (const auto size = head_size(from.input(), searched)) co_return *size;
    searched = from.input().size();
    if (searched > kMaxHeaderBytes) co_return searched;
    const bool more = co_await from.read();
    if (!more) co_return 0;
  }
}

Task<ResponseHead> read_response(Stream& server, std::string_view request_method) {
  for (int interim = 0; interim <= kMaxInterimResponses; ++interim) {
    const std::size_t size = co_await read_head(server);
    if (size == 0) server.fail("closed the connection without answering");
    if (size > kMaxHeaderBytes) server.fail_for_good("sent headers that are too large");
    auto parsed = parse_response(server.input().substr(0, size), request_method);
    if (const auto* fault = std::get_if<Malformed>(&parsed))
      server.fail_for_good("sent a malformed response: " + fault->reason);
    server.consume(size);
    auto& response = std::get<ResponseHead>(parsed);
    if (response.status >= 200 || response.status == 101) co_return std::move(response);
  }
  server.fail_for_good("sent too many interim responses");
}

void take_content(Stream& from, BodyDecoder& decoder, std::string& content) {
  const auto used = decoder.decode(from.input(), content);
  if (!used) from.fail("sent a malformed chunk");
  from.consume(*used);
}

Task<> await_content(Stream& from, BodyDecoder& decoder) {
  const bool more = co_await from.read();
  if (!more && !decoder.finish()) from.fail("closed the connection in the middle of a body");
}

Task<> close_gently(Stream& client, std::string_view last_words) {
  client.set_timeout(kLingerTime);
  co_await client.write(last_words, true);
  for (std::size_t dropped = 0; dropped <= 2 * kMaxModelRequestBytes;) {
    dropped += client.input().size();
    client.consume(client.input().size());
    const bool more = co_await client.read();
    if (!more) break;
  }
}

Task<> Relay::message(std::string head, Framing framing_in, Framing framing_out, bool then_close) {
  for (BodyDecoder decoder(framing_in);;) {
    {
      std::string content;
      take_content(from, decoder, content);
      count_input(*this, content.size());
      if (filter) content = filter(content, decoder.done());
      std::string output = std::exchange(head, {});
      encode_body(output, framing_out, content, decoder.done());
      // A head and the sizes of chunks can carry data out as well as a body can.
      if (from.side() == Side::zone) count += output.size() - content.size();
      co_await to.write(output, decoder.done() && then_close);
    }
    if (decoder.done()) co_return;
    co_await await_content(from, decoder);
  }
}

Task<> Relay::everything() {
  // A shell or a WebSocket may rightly be silent for as long as its step lasts.
  from.set_timeout(std::nullopt);
  to.set_timeout(std::nullopt);
  const bool can_splice = !filter && !from.is_tls() && !to.is_tls();
  try {
    co_await pass_input_on(*this, false);
    for (bool more = true; more;) {
      if (can_splice) {
        co_await from.socket().readable();
        const bool moved = co_await splice_once(*this);
        if (moved) continue;
      }
      more = co_await from.read();
      co_await pass_input_on(*this, !more);
    }
  } catch (const PeerError& error) {
    observer.broke(error);
    from.abort();
    to.abort();
  }
}

}  // namespace bulkhead::proxy
