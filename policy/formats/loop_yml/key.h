#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/formats/loop_file/reading.h"
#include "policy/formats/loop_yml/value_type.h"

namespace bulkhead::policy {

// One key of a file while it is lowered. A lowering throws UsageError or Halt for a value that makes the
// file invalid; the key's name is put before the message.
struct KeyUse {
  const base::Json& value;
  const base::Json& file;
  RunSettings& run;
  std::vector<Request>& requests;
  // Why `run` will not take this value, valid though it is.
  std::string refusal;
  // What the author may not expect of it.
  std::string warning;
  // Why it changes nothing in the run.
  std::string only_recorded;

  const std::string& text() const { return value.get_ref<const std::string&>(); }
  // Another key's value; null if the file lacks it.
  const base::Json& other(std::string_view path) const;

  template <typename T>
  void into(T& setting) const {
    value.get_to(setting);
  }
  template <typename T>
  void into(std::optional<T>& setting) const {
    into(setting.emplace());
  }
  void into(HaltReason& setting) const;
  // For a list that means nothing when it is empty.
  void into_nonempty(base::Strings& setting) const;
  void request_hosts(Request::Kind kind) const;
};

// One row of the table that the reader, the JSON Schema and the reference are all made from.
struct Key {
  std::string path;  // with dots
  ValueType type;
  std::string doc;
  // Only a key with one possible value, which restates what always happens, may lack one.
  std::function<void(KeyUse&)> lower;
};

using Keys = std::vector<Key>;

// Every key, in the order in which they are lowered. A block with nothing of its own to do has no row.
const Keys& loop_yml_keys();
// The row with that path, or null.
const Key* find_key(std::string_view path);
// The names within a block; the top level's path is empty.
base::Strings keys_within(const std::string& block);
const base::Json* find_value(const base::Json& file, std::string_view path);
std::string key_path(const std::string& block, const std::string& name);

// For writing the table. Within a block, the row with no path is the block's own.
Keys within(const std::string& block, Keys keys);
Keys joined(std::initializer_list<Keys> parts);
// A key that changes nothing, and says so.
Key recorded(const std::string& path, ValueType type, const std::string& why);
// A key for what bulkhead always does: `true`, or a list. A file may ask for less, and is told that it gets
// all.
Key always(const std::string& path, const base::Json& all, const std::string& doc);
// A member of a run's state. A file that gives it another value than `initial` is told that it has no say.
Key state_field(const std::string& path, const ValueType& type, const base::Json& initial);
// Puts the value before the message of a UsageError from `check`.
void citing(const std::string& value, const std::function<void()>& check);
// Whether it stays beneath the folder that it starts from.
bool is_relative_path(std::string_view path);
// Throws UsageError for a path that leads out of the repository.
std::string repository_path(const std::string& path);

// The table's parts. A key whose value is simply a setting's is in that setting's row instead.
Keys loop_keys();
Keys check_keys();
Keys isolation_keys();
Keys oversight_keys();

}  // namespace bulkhead::policy
