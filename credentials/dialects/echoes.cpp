#include "credentials/dialects/echoes.h"

#include <map>
#include <utility>

#include "base/crypto.h"
#include "base/json.h"
#include "credentials/dialects/strict_json.h"

namespace bulkhead::credentials {
namespace {

constexpr std::size_t kGenerationSize = 20'000;

void hash_in_order(const base::Json& value, bool outermost, base::Hasher& hasher) {
  if (value.is_array()) {
    hasher.update("[");
    for (const base::Json& element : value) hash_in_order(element, false, hasher);
  } else if (value.is_object()) {
    std::map<std::string, const base::Json*> members;
    for (const auto& [name, inner] : value.get_ref<const base::Json::object_t&>()) {
      if (!inner.is_null() && !(outermost && name == "cache_control")) members.emplace(name, &inner);
    }
    hasher.update("{");
    for (const auto& [name, inner] : members) hash_in_order(*inner, false, hasher.update(write_afresh(name)));
  } else {
    hasher.update(write_afresh(value));
  }
  hasher.update(";");
}

}  // namespace

std::string fingerprint(const base::Json& block) {
  base::Hasher hasher;
  hash_in_order(block, true, hasher);
  return hasher.raw();
}

void Echoes::add(const base::Strings& fingerprints) {
  for (const std::string& print : fingerprints) {
    if (newer_.size() >= kGenerationSize) older_ = std::exchange(newer_, {});
    newer_.insert(print);
  }
}

bool Echoes::has(const base::Json& block) const {
  if (newer_.empty()) return false;
  const std::string print = fingerprint(block);
  return newer_.contains(print) || older_.contains(print);
}

}  // namespace bulkhead::credentials
