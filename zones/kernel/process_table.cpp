#include "zones/kernel/process_table.h"

#include <fcntl.h>

#include <array>

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::zones {
namespace {

// Nothing if the process has ended meanwhile.
std::optional<ProcessInfo> read_process(int proc, pid_t pid) {
  // No link lies on this path, and gVisor has no openat2.
  const base::Fd file(::openat(proc, (std::to_string(pid) + "/stat").c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 1024> buffer;
  const ssize_t size = ::read(file.get(), buffer.data(), buffer.size());
  if (size <= 0) return std::nullopt;
  // The process chooses its own name, which ends at the last parenthesis. proc(5) numbers the fields.
  const std::string_view line(buffer.data(), size);
  const auto after_name = base::split(line.substr(line.rfind(')') + 1), ' ');
  if (after_name.size() < 23) return std::nullopt;
  const auto field = [&](int number) {
    return base::parse_number<std::uint64_t>(after_name[number - 2]).value_or(0);
  };
  return ProcessInfo{.pid = pid,
                     .running = after_name[1] == "R" || after_name[1] == "D",
                     .cpu_ticks = field(14) + field(15),
                     .resident_bytes = field(24) * ::getpagesize()};
}

}  // namespace

std::vector<ProcessInfo> list_processes(int proc) {
  std::vector<ProcessInfo> table;
  for (const auto& entry : std::filesystem::directory_iterator(base::name_of(proc))) {
    const pid_t pid = base::parse_number<pid_t>(entry.path().filename().native()).value_or(0);
    if (pid <= 1) continue;
    if (const auto process = read_process(proc, pid)) table.push_back(*process);
  }
  return table;
}

std::optional<std::uint64_t> keyed_number(std::string_view table, std::string_view key) {
  for (const auto line : base::lines(table)) {
    if (line.substr(0, line.find_first_of(" \t")) != key) continue;
    const std::string_view rest = base::trim(line.substr(key.size()));
    return base::parse_number<std::uint64_t>(rest.substr(0, rest.find(' ')));
  }
  return std::nullopt;
}

}  // namespace bulkhead::zones
