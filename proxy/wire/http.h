#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

// The heads of HTTP/1.x messages. Only what two parsers can't read differently gets through, and the proxy
// sends on what it writes from these values, never the bytes that it received.
namespace bulkhead::proxy {

using Fields = std::vector<std::pair<std::string, std::string>>;

// Compares ASCII without regard to case.
bool same_token(std::string_view a, std::string_view b);
const std::string* find_field(const Fields& fields, std::string_view name);
void erase_field(Fields& fields, std::string_view name);

struct Framing {
  enum class Kind { none, length, chunked, until_close };

  Kind kind = Kind::none;
  std::uint64_t length = 0;

  bool has_body() const { return kind != Kind::none && (kind != Kind::length || length > 0); }
};

struct Head {
  Fields fields;  // end-to-end ones only: none about framing or the connection
  Framing framing;
  bool keep_alive = false;
  bool upgrade = false;  // to a WebSocket; other offers are dropped
};

struct RequestHead : Head {
  std::string method;
  std::string target;
  std::optional<std::string> host;
  bool http_1_0 = false;
  bool expects_continue = false;

  std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
};

struct ResponseHead : Head {
  int status = 0;
  std::string reason;
};

// The reason quotes nothing from the message.
struct Malformed {
  std::string reason;
};

// The size of the head that `bytes` start with, once its blank line is there. `searched` bytes are known
// to hold none.
std::optional<std::size_t> head_size(std::string_view bytes, std::size_t searched = 0);

std::variant<RequestHead, Malformed> parse_request(std::string_view head);
std::variant<ResponseHead, Malformed> parse_response(std::string_view head, std::string_view request_method);

std::string serialise(const RequestHead& request);
std::string serialise(const ResponseHead& response);
std::string_view reason_phrase(int status);

}  // namespace bulkhead::proxy
