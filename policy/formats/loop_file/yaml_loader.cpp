// Builds the tree from libyaml's events, which is where limits and repeated keys can still be seen.

#include <yaml.h>

#include <algorithm>
#include <map>
#include <new>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text_file.h"
#include "policy/formats/loop_file/yaml.h"

namespace bulkhead::policy {
namespace {

using NodeKind = YamlNode::Kind;

struct Malformed {
  Diagnostic diagnostic;
};

[[noreturn]] void malformed(const char* code, Position at, const std::string& message) {
  throw Malformed{{.code = code, .message = message, .at = at}};
}

Position position_of(const yaml_mark_t& mark) {
  return {static_cast<int>(mark.line) + 1, static_cast<int>(mark.column) + 1};
}

std::string string_of(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

struct YamlEvent {
  yaml_event_type_t type = YAML_NO_EVENT;
  Position at;
  std::string anchor;
  std::string tag;
  std::string value;
  bool plain = false;
};

// JSON escapes a character beyond U+FFFF as two halves, which libyaml refuses; YAML has \U for it. Any other
// text is left alone, since there a backslash may be only a backslash.
std::string with_surrogates_joined(std::string_view text) {
  constexpr std::size_t kPair = 12;
  if (text.find("\\u") == std::string_view::npos || !base::Json::accept(text)) return std::string(text);
  const auto code = [](std::string_view escape) {
    return std::stoul(std::string(escape.substr(2, 4)), nullptr, 16);
  };
  std::string joined;
  while (!text.empty()) {
    const bool pair = text.starts_with("\\u") && code(text) >= 0xD800 && code(text) <= 0xDBFF;
    const std::size_t length = pair ? kPair : text.starts_with('\\') ? 2 : 1;
    joined += pair ? fmt::format("\\U{:08X}",
                                 0x10000 + ((code(text) - 0xD800) << 10) + code(text.substr(6)) - 0xDC00)
                   : text.substr(0, length);
    text.remove_prefix(length);
  }
  return joined;
}

// YAML would take JSON's comment for a part of the next key or value, and complain of that, if at all.
void refuse_json_comment(std::string_view text) {
  const auto is_comment = [](std::string_view rest) {
    return rest.starts_with("//") || rest.starts_with("/*");
  };
  const std::string_view start = base::trim(text);
  if (!start.starts_with('{') && !(is_comment(start) && start.find('{') != std::string_view::npos)) return;
  try {
    [[maybe_unused]] const auto nothing = nlohmann::json::parse(text, [](auto&&...) { return false; });
  } catch (const nlohmann::json::parse_error& error) {
    const std::size_t at = std::min(error.byte - 1, text.size());
    if (!is_comment(text.substr(at))) return;
    malformed("yaml", {.line = static_cast<int>(std::ranges::count(text.substr(0, at), '\n')) + 1},
              "JSON can't have a comment; remove " + cite(base::trim(text.substr(at))));
  } catch (const nlohmann::json::out_of_range&) {
    return;  // a number too large for JSON's reader, which YAML's judges
  }
}

class YamlEvents {
 public:
  explicit YamlEvents(std::string_view text) : text_(with_surrogates_joined(text)) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text_.data()),
                                 text_.size());
  }
  YamlEvents(const YamlEvents&) = delete;
  YamlEvents& operator=(const YamlEvents&) = delete;
  ~YamlEvents() { yaml_parser_delete(&parser_); }

  YamlEvent next() {
    yaml_event_t raw{};
    if (yaml_parser_parse(&parser_, &raw) == 0) fail();
    YamlEvent event{.type = raw.type, .at = position_of(raw.start_mark)};
    const auto label = [&event](const auto& data) {
      event.anchor = string_of(data.anchor);
      event.tag = string_of(data.tag);
    };
    if (raw.type == YAML_ALIAS_EVENT) event.anchor = string_of(raw.data.alias.anchor);
    if (raw.type == YAML_SEQUENCE_START_EVENT) label(raw.data.sequence_start);
    if (raw.type == YAML_MAPPING_START_EVENT) label(raw.data.mapping_start);
    if (raw.type == YAML_SCALAR_EVENT) {
      label(raw.data.scalar);
      event.value.assign(reinterpret_cast<const char*>(raw.data.scalar.value), raw.data.scalar.length);
      event.plain = raw.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    }
    yaml_event_delete(&raw);
    return event;
  }

 private:
  [[noreturn]] void fail() const {
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    std::string message = parser_.problem;
    if (parser_.error == YAML_READER_ERROR) {
      malformed("encoding", {.line = line_at(parser_.problem_offset)},
                message + "; save the file as UTF-8 text");
    }
    if (parser_.context != nullptr)
      message += fmt::format(" {} that starts on line {}", parser_.context, parser_.context_mark.line + 1);
    malformed("yaml", position_of(parser_.problem_mark), "this is not YAML: " + message + remedy());
  }

  int line_at(std::size_t offset) const {
    return static_cast<int>(std::ranges::count(std::string_view(text_).substr(0, offset), '\n')) + 1;
  }

  std::string remedy() const {
    const auto lines = base::file_lines(text_);
    if (parser_.problem_mark.line >= lines.size()) return "";
    const std::string_view line = lines[parser_.problem_mark.line];
    if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos)
      return "; indent with spaces, not tabs";
    if (line.starts_with("```")) return "; remove Markdown's ``` lines";
    const auto is_foreign_comment = [](std::string_view other) {
      return base::trim(other).starts_with("//") || base::trim(other).starts_with("/* ");
    };
    if (const auto found = std::ranges::find_if(lines, is_foreign_comment); found != lines.end())
      return fmt::format("; line {} is no comment to YAML, so start it with `#`", found - lines.begin() + 1);
    if (const auto at = text_.find("\u00A0"); at != std::string::npos)
      return fmt::format("; line {} has a no-break space, which is no space to YAML", line_at(at));
    return "; check the indentation, and put quotes around a value that has `: ` or starts with punctuation";
  }

  std::string text_;
  yaml_parser_t parser_{};
};

NodeKind plain_kind(const YamlNode& node) {
  const std::string& text = node.text;
  if (text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL")
    return NodeKind::null;
  if (node.boolean().has_value()) return NodeKind::boolean;
  if (node.integer()) return NodeKind::integer;
  return node.number() ? NodeKind::number : NodeKind::text;
}

// Only the standard tags are known. Dropping another would misread `! grep x` as `grep x`.
void apply_tag(const std::string& tag, YamlNode& node) {
  static const std::map<std::string_view, NodeKind> standard{
      {YAML_NULL_TAG, NodeKind::null},   {YAML_BOOL_TAG, NodeKind::boolean},
      {YAML_INT_TAG, NodeKind::integer}, {YAML_FLOAT_TAG, NodeKind::number},
      {YAML_STR_TAG, NodeKind::text},    {YAML_SEQ_TAG, NodeKind::list},
      {YAML_MAP_TAG, NodeKind::map}};
  const auto known = standard.find(tag);
  if (known == standard.end())
    malformed("yaml", node.at, "YAML reads " + cite(tag) + " as a tag; put quotes around the value");
  const NodeKind written = node.is_scalar() ? plain_kind(node) : node.kind;
  node.kind = known->second;
  if (node.kind == written || (node.kind == NodeKind::number && written == NodeKind::integer)) return;
  if (node.kind != NodeKind::text || written == NodeKind::list || written == NodeKind::map)
    malformed("yaml", node.at, "the value does not fit its tag " + cite(tag));
}

class TreeBuilder {
 public:
  explicit TreeBuilder(std::string_view text) : events_(text) {}

  YamlNode only_document() {
    YamlNode root;
    for (auto event = events_.next(); event.type != YAML_STREAM_END_EVENT; event = events_.next()) {
      if (event.type != YAML_DOCUMENT_START_EVENT) continue;
      YamlNode document = read(events_.next(), 0);
      if (document.kind == NodeKind::null) continue;
      if (root.kind != NodeKind::null)
        malformed("yaml", event.at, "a second document starts here; remove the `---`, or split the file");
      root = std::move(document);
    }
    return root;
  }

 private:
  YamlNode read(const YamlEvent& event, std::size_t depth) {
    if (event.type == YAML_ALIAS_EVENT) return expand(event, depth);
    YamlNode node{.text = event.value, .at = event.at};
    count(node, depth, event.at);
    if (event.type == YAML_SEQUENCE_START_EVENT) {
      node.kind = NodeKind::list;
      for (auto item = events_.next(); item.type != YAML_SEQUENCE_END_EVENT; item = events_.next())
        node.items.push_back(read(item, depth + 1));
    } else if (event.type == YAML_MAPPING_START_EVENT) {
      node.kind = NodeKind::map;
      read_members(node, depth + 1);
    } else {
      node.kind = event.plain ? plain_kind(node) : NodeKind::text;
    }
    if (!event.tag.empty()) apply_tag(event.tag, node);
    if (!event.anchor.empty()) {
      count(node, depth, event.at);
      anchors_[event.anchor] = node;
    }
    return node;
  }

  // An anchor is known only once its value is complete, so no alias can make a cycle.
  YamlNode expand(const YamlEvent& alias, std::size_t depth) {
    const auto found = anchors_.find(alias.anchor);
    if (found == anchors_.end()) {
      malformed("yaml", alias.at,
                "the alias " + cite("*" + alias.anchor) +
                    " has no finished anchor before it; put quotes around it if it is text");
    }
    count(found->second, depth, alias.at);
    YamlNode copy = found->second;
    copy.at = alias.at;
    return copy;
  }

  void read_members(YamlNode& map, std::size_t depth) {
    std::map<std::string, int> lines;
    std::vector<YamlNode> merged;
    for (auto event = events_.next(); event.type != YAML_MAPPING_END_EVENT; event = events_.next()) {
      const YamlNode key = read(event, depth);
      if (!key.is_scalar())
        malformed("yaml", key.at, "a key must be plain text; put quotes around a value that starts with `{`");
      if (const auto [first, fresh] = lines.emplace(key.text, key.at.line); !fresh) {
        malformed(
            "duplicate-key", key.at,
            fmt::format("{} is given twice, first on line {}; keep one", cite(key.text), first->second));
      }
      YamlNode value = read(events_.next(), depth);
      if (event.plain && key.text == "<<") {
        merged = value.kind == NodeKind::list ? std::move(value.items) : std::vector{std::move(value)};
        continue;
      }
      value.key = key.text;
      value.key_at = key.at;
      map.items.push_back(std::move(value));
    }
    for (auto& source : merged) {
      if (source.kind != NodeKind::map) malformed("yaml", source.at, "`<<` takes a map, or a list of maps");
      for (auto& member : source.items) {
        if (lines.emplace(member.key, member.key_at.line).second) map.items.push_back(std::move(member));
      }
    }
  }

  void count(const YamlNode& node, std::size_t depth, Position at) {
    if (depth > kYamlDepthLimit)
      malformed("limit", at, fmt::format("values are nested more than {} deep", kYamlDepthLimit));
    bytes_ += node.text.size() + node.key.size();
    if (++nodes_ > kYamlNodeLimit || bytes_ > kYamlTextLimit) {
      malformed("limit", at,
                fmt::format("with its aliases expanded, the file has more than {} values or {} MiB of text",
                            kYamlNodeLimit, kYamlTextLimit >> 20));
    }
    for (const auto& item : node.items) count(item, depth + 1, at);
  }

  YamlEvents events_;
  std::map<std::string, YamlNode> anchors_;
  std::size_t nodes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

std::optional<YamlNode> load_yaml(std::string_view text, Diagnostics& diagnostics) {
  try {
    if (text.size() > kLoopFileLimit)
      malformed("limit", {}, fmt::format("the file is larger than {} MiB", kLoopFileLimit >> 20));
    refuse_json_comment(base::without_bom(text));
    return TreeBuilder(base::without_bom(text)).only_document();
  } catch (const Malformed& error) {
    diagnostics.push_back(error.diagnostic);
    return std::nullopt;
  }
}

}  // namespace bulkhead::policy
