#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "policy/settings.h"

// What a row of the table of settings (table.cpp) can say. Rows are plain constants, so the table costs
// nothing to set up when a program starts.
namespace bulkhead::policy {

using Member =
    std::variant<bool*, int*, std::uint64_t*, double*, Duration*, HaltReason*, std::string*, base::Strings*,
                 std::map<std::string, std::string>*, std::optional<int>*, std::optional<std::uint32_t>*,
                 std::optional<std::int64_t>*, std::optional<std::uint64_t>*, std::optional<double>*,
                 std::optional<Duration>*, std::optional<std::string>*>;

enum class Type : std::uint8_t { boolean, whole, number, duration, text, list };

// The member of RunSettings that a row is about. Its initialiser is the setting's default.
struct Place {
  const char* name;  // as in "zones.limits.cpus"; also its path in settings.json, with "_ms" for a duration
  Member (*in)(RunSettings&);
  Type type;
};

// Each is a permission, so a row that names none is private, frozen, and kept off other hosts.
enum Trait : std::uint8_t {
  kPublished = 1,  // others may read it, in the journal and the receipt
  kPortable = 2,   // a fleet's pods can honour it, and its manifests may show it
  kOpen = kPublished | kPortable,
  kResumable = 4,  // `resume` may change it, so no step that has finished may depend on it for replay
  kLive = kResumable | 16,  // and so may `steer`, so whoever uses it must read it afresh for each step
  kCap = kLive | 8,         // and so may `fleet --resume`
};

// What is taken out of a published value.
enum class Redact : std::uint8_t { nothing, values, password, all_but_hash };

enum class Scope : std::uint8_t {
  any_run,
  provider,  // it belongs to one model provider, and must not follow a choice of another
  one_run,   // config.yml can't set it, and a follow-up does not inherit it
  process,   // it is never stored
};

// The help lists flags in this order.
enum class Topic : std::uint8_t {
  loop,
  check,
  check_loops,
  guards,
  zones,
  egress,
  routes,
  model,
  oversight,
  judge,
  declared,
  publishing,
  probe,  // not flags of `run`
};
const char* heading(Topic topic);

// What a flag's text must be, where the member's type and the row's Range don't tell.
enum class Form : std::uint8_t {
  by_type,
  maybe_empty,
  count,
  any_whole,
  fraction,
  size,
  path,
  pattern,
  hashed_file,
  remote,
  variable,
  rule,
  tunnel,
  pin,
  runtime,
  image,
  oci_runtime,
  provider,
  price,
};

// Without its dashes, a flag of `run` is also a key of config.yml.
struct Flag {
  Topic topic = Topic::loop;
  const char* name = nullptr;
  const char* value = "";  // what the help calls it; empty for a boolean
  Form form = Form::by_type;
};

// A key of loop.yml whose value is the setting's. Keys that do more are in formats/loop_yml/.
struct FileKey {
  const char* path = nullptr;
  const base::Strings* words = nullptr;  // a list of these replaces the default; any other list adds to it
};

// Both ends are included. Without one, a number must be above zero.
struct Range {
  double least = 1;
  double most = 0;

  constexpr bool given() const { return most >= least; }
};

// What a step gets where no limit is set.
struct Machine {
  std::uint64_t memory_bytes = 0;
  double cores = 0;
};

// The key of the host's policy that bounds a number.
struct Ceiling {
  const char* key = nullptr;
  double (*when_unset)(const Machine&) = nullptr;  // null: an unset value means no limit
  const char* second_key = nullptr;                // another row's, which bounds this one too
};

// For a member whose name in settings.json is not its own.
struct StoredAs {
  const char* name = nullptr;
};

// Tells the operator why a setting is not kPortable.
struct NotInPods {
  const char* because = "a fleet's pods can't honour it";
};

struct Setting {
  // After the place, a row gives its parts in any order. Plain text is its help.
  constexpr Setting(Place where, auto... parts) : place(where) { (take(parts), ...); }

  Place place;
  const char* help = "";
  Flag flag;
  FileKey key;
  Range range;
  Ceiling ceiling;
  StoredAs stored_as;
  NotInPods not_in_pods;
  std::uint8_t traits = 0;
  Redact redact = Redact::nothing;
  Scope scope = Scope::any_run;

  bool is(Trait trait) const { return (traits & trait) == trait; }
  bool is_flag_of_run() const { return flag.name != nullptr && flag.topic != Topic::probe; }
  // What a message calls it.
  std::string spelling() const {
    return flag.name != nullptr ? flag.name : key.path != nullptr ? key.path : place.name;
  }
  // Whether its flag, or that flag's heading, is one of these.
  bool among(const base::Strings& flags_or_headings) const;

  // The value as it is stored: a duration in milliseconds, and null where it is unset.
  base::Json get(const RunSettings& settings) const;
  void set(RunSettings& settings, const base::Json& value) const;
  // One of its values, for people.
  std::string show(double number) const;
  // The help, and the default where there is one.
  std::string describe() const;

 private:
  constexpr void take(const char* text) { help = text; }
  constexpr void take(Flag part) { flag = part; }
  constexpr void take(FileKey part) { key = part; }
  constexpr void take(Range part) { range = part; }
  constexpr void take(Ceiling part) { ceiling = part; }
  constexpr void take(StoredAs part) { stored_as = part; }
  constexpr void take(NotInPods part) { not_in_pods = part; }
  constexpr void take(Trait part) { traits |= part; }
  constexpr void take(Redact part) { redact = part; }
  constexpr void take(Scope part) { scope = part; }
};

// In the order of settings.json.
std::span<const Setting> all_settings();

// Gives `to` every kCap of `from`.
void copy_caps(const RunSettings& from, RunSettings& to);
// The tables of docs/settings.md.
std::string settings_reference();

// Throws UsageError. Settings are stored as JSON, which would turn other bytes into different text.
void require_utf8(std::string_view text);

}  // namespace bulkhead::policy
