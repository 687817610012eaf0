#include "policy/formats/loop_yml/reference.h"

#include <fmt/format.h>

#include "policy/formats/loop_yml/key.h"

namespace bulkhead::policy {
namespace {

base::Json schema_at(const std::string& path) {
  const Key* key = find_key(path);
  base::Json schema = base::Json::object();
  if (key != nullptr) schema["description"] = key->doc;
  if (key != nullptr && key->type.kind != ValueType::Kind::block) {
    schema.update(key->type.schema());
    return schema;
  }
  schema["type"] = base::Json::array({"object", "null"});
  if (key != nullptr && !key->type.shorthand.empty()) schema["type"].push_back("string");
  schema["additionalProperties"] = false;
  for (const auto& name : keys_within(path)) schema["properties"][name] = schema_at(key_path(path, name));
  return schema;
}

void add_rows(const std::string& path, std::size_t block_length, std::string& text) {
  if (const Key* key = find_key(path)) {
    const std::string name = path.size() > block_length ? path.substr(block_length + 1) : path;
    text += fmt::format("| `{}` | {} | {} |\n", name, key->type.describe(), key->doc);
  }
  for (const auto& name : keys_within(path)) add_rows(key_path(path, name), block_length, text);
}

}  // namespace

base::Json loop_yml_schema() {
  base::Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "loop.yml"}};
  schema.update(schema_at(""));
  schema["type"] = "object";
  return schema;
}

std::string loop_yml_reference() {
  std::string text;
  for (const auto& block : keys_within("")) {
    text += fmt::format("\n### `{}`\n\n| Key | Takes | Means |\n|---|---|---|\n", block);
    add_rows(block, block.size(), text);
  }
  return text;
}

}  // namespace bulkhead::policy
