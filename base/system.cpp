#include "base/system.h"

#include <sys/prctl.h>
#include <sys/random.h>

#include <array>
#include <cstdlib>
#include <ctime>

#include "base/text.h"

namespace bulkhead::base {
namespace {

constexpr const char* kSecondsFormat = "%Y-%m-%dT%H:%M:%S";

}  // namespace

std::optional<std::string> env(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Environment own_environment() {
  Environment variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const auto equals = text.find('='); equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

std::optional<Path> find_program(std::string_view name) {
  const std::string search = env("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  for (const std::string_view folder : split(search, ':')) {
    Path candidate = Path(folder) / name;
    std::error_code unreadable;
    if (candidate.is_absolute() && ::access(candidate.c_str(), X_OK) == 0 &&
        is_regular_file(candidate, unreadable)) {
      return candidate;
    }
  }
  return std::nullopt;
}

Path config_dir() {
  // A relative path would be looked up in the untrusted repository.
  const Path xdg = env("XDG_CONFIG_HOME").value_or("");
  return (xdg.is_absolute() ? xdg : "/" / Path(env("HOME").value_or("")) / ".config") / "bulkhead";
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < count;) {
    done += checked("getrandom", [&] { return ::getrandom(&bytes[done], count - done, 0); });
  }
  return bytes;
}

std::string timestamp(std::chrono::system_clock::time_point time) {
  const auto millis = std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch()).count();
  const std::time_t seconds = millis / 1000;
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), kSecondsFormat, &parts);
  return std::string(text.data()) + "." + std::to_string(1000 + millis % 1000).substr(1) + "Z";
}

std::optional<std::chrono::system_clock::time_point> parse_timestamp(const std::string& text) {
  std::tm parts{};
  const char* end = ::strptime(text.c_str(), kSecondsFormat, &parts);
  const std::string_view rest = end == nullptr ? "" : end;
  if (rest.size() != 5 || rest.front() != '.' || rest.back() != 'Z') return std::nullopt;
  const auto millis = parse_number<unsigned>(rest.substr(1, 3));
  // The clock counts nanoseconds in 64 bits, which end in 2262.
  if (!millis || parts.tm_year < 70 || parts.tm_year > 360) return std::nullopt;
  return std::chrono::system_clock::from_time_t(::timegm(&parts)) + std::chrono::milliseconds(*millis);
}

void make_undumpable() {
  checked("prctl(PR_SET_DUMPABLE)", [] { return ::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0); });
}

}  // namespace bulkhead::base
