#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bulkhead::proxy {

// One line of the audit log. There is no place in it for a header, a body or a query.
struct Record {
  std::string_view kind;  // request, tunnel, dns or websocket
  std::string host;
  std::uint16_t port = 0;
  std::string method;
  std::string path;

  bool allowed = false;
  std::string reason;
  // Present when the zone tried to leave its grants: the flag that would allow it, or empty.
  std::optional<std::string> remedy;
  int status = 0;
  std::uint64_t bytes_up = 0;
  std::uint64_t bytes_down = 0;
  std::string usage;  // a JSON object, whose members join the record's

  bool passing_fault = false;  // of the server or the network; counted, and not a member of the line

  // These append members to an open JSON object, each after a comma.
  void write_subject(std::string& line) const;
  void write_outcome(std::string& line) const;
};

// Bytes that are not printable ASCII become %XX.
std::string as_logged(std::string_view text);

void write_member(std::string& line, std::string_view name, std::uint64_t number);
// Long text is cut short.
void write_member(std::string& line, std::string_view name, std::string_view text);

}  // namespace bulkhead::proxy
