#include "proxy/audit/record.h"

#include "base/text.h"
#include "proxy/limits.h"

namespace bulkhead::proxy {
namespace {

void append_logged(std::string& text, char c) {
  if (c >= ' ' && c <= '~') {
    text += c;
  } else {
    text.append("%").append(base::to_hex({&c, 1}));
  }
}

}  // namespace

std::string as_logged(std::string_view text) {
  std::string logged;
  for (const char c : text) append_logged(logged, c);
  return logged;
}

void write_member(std::string& line, std::string_view name, std::uint64_t number) {
  line.append(",\"").append(name).append("\":").append(std::to_string(number));
}

void write_member(std::string& line, std::string_view name, std::string_view text) {
  line.append(",\"").append(name).append("\":\"");
  const std::size_t limit = line.size() + kMaxLoggedTextBytes;
  for (const char c : text) {
    if (line.size() >= limit) {
      line += "...";
      break;
    }
    if (c == '"' || c == '\\') line += '\\';
    append_logged(line, c);
  }
  line += '"';
}

void Record::write_subject(std::string& line) const {
  write_member(line, "kind", kind);
  write_member(line, "host", host);
  write_member(line, "port", port);
  if (!method.empty()) write_member(line, "method", method);
  if (!path.empty()) write_member(line, "path", path);
}

void Record::write_outcome(std::string& line) const {
  write_member(line, "decision", allowed ? "allow" : "deny");
  write_member(line, "reason", reason);
  if (remedy) write_member(line, "remedy", *remedy);
  if (status != 0) write_member(line, "status", status);
  write_member(line, "bytes_up", bytes_up);
  write_member(line, "bytes_down", bytes_down);
  if (usage.size() > 2) line.append(",").append(usage, 1, usage.size() - 2);
}

}  // namespace bulkhead::proxy
