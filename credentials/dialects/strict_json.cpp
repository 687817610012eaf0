#include "credentials/dialects/strict_json.h"

#include <array>
#include <cstring>
#include <utility>

#include <boost/json/src.hpp>

#include "base/json_builder.h"
#include "base/text.h"

namespace bulkhead::credentials {
namespace {

using base::Json;

constexpr std::uint64_t kLargestCount = 1'000'000'000;

// A model call carries a whole conversation. Boost.JSON reads and writes such long strings several times as
// fast as the library whose values are used here, so this is its parser's handler.
class StrictEvents {
 public:
  using Error = boost::system::error_code;
  using Text = boost::json::string_view;

  explicit StrictEvents(std::size_t most_values) : most_values_(most_values) {}

  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = SIZE_MAX;
  static constexpr std::size_t max_string_size = SIZE_MAX;

  Json take_result() { return builder_.take_result(); }

  static bool on_document_begin(Error&) { return true; }
  static bool on_document_end(Error&) { return true; }
  bool on_array_begin(Error& error) { return builder_.open() || stop(error); }
  bool on_object_begin(Error& error) { return builder_.open() || stop(error); }
  static bool on_comment_part(Text, Error& error) { return stop(error); }
  static bool on_comment(Text, Error& error) { return stop(error); }

  bool on_number_part(Text part, Error&) { return gather(part); }
  bool on_string_part(Text part, std::size_t, Error&) { return gather(part); }
  bool on_key_part(Text part, std::size_t, Error&) { return gather(part); }

  bool on_null(Error& error) { return add(nullptr, error); }
  bool on_bool(bool value, Error& error) { return add(value, error); }
  bool on_string(Text last, std::size_t, Error& error) { return add(whole(last), error); }
  // Some of Boost's versions round the last digit, and a tool's arguments must arrive as they were sent.
  bool on_double(double, Text last, Error& error) { return add_number(last, error); }
  bool on_int64(std::int64_t, Text last, Error& error) { return add_number(last, error); }
  bool on_uint64(std::uint64_t, Text last, Error& error) { return add_number(last, error); }

  bool on_key(Text last, std::size_t, Error&) {
    builder_.add_key(whole(last));
    return true;
  }

  bool on_array_end(std::size_t, Error& error) {
    builder_.close_array();
    return count_value(error);
  }

  bool on_object_end(std::size_t, Error& error) {
    const bool keys_differ = builder_.close_object();
    return keys_differ ? count_value(error) : stop(error);
  }

 private:
  static bool stop(Error& error) {
    error = boost::json::error::syntax;
    return false;
  }

  bool gather(Text part) {
    parts_.append(part.data(), part.size());
    return true;
  }

  std::string whole(Text last) {
    if (parts_.empty()) return {last.data(), last.size()};
    gather(last);
    // A copy is one allocation of the right size, and leaves the room for the next string.
    std::string text = parts_;
    parts_.clear();
    return text;
  }

  bool count_value(Error& error) { return ++count_ <= most_values_ || stop(error); }

  bool add(Json value, Error& error) {
    builder_.add(std::move(value));
    return count_value(error);
  }

  bool add_number(Text last, Error& error) {
    const std::string text = whole(last);
    Json number = Json::parse(text, nullptr, false);
    if (!number.is_number_integer() && text.find_first_of(".eE") == std::string::npos) {
      return add(Json::binary({text.begin(), text.end()}), error);
    }
    return number.is_number() ? add(std::move(number), error) : stop(error);
  }

  base::JsonBuilder builder_;
  std::string parts_;
  std::size_t most_values_;
  std::size_t count_ = 0;
};

// How a byte is written in a string.
struct Spelling {
  std::array<char, 7> letters{};
  std::uint8_t size = 0;
};

constexpr auto kSpellings = [] {
  constexpr std::string_view kHex = "0123456789abcdef";
  constexpr std::string_view kNamed = "\"\\\b\f\n\r\t";
  constexpr std::string_view kNames = "\"\\bfnrt";
  std::array<Spelling, 256> all{};
  for (std::size_t byte = 0; byte < all.size(); ++byte) {
    all[byte] = byte < ' ' ? Spelling{{'\\', 'u', '0', '0', kHex[byte / 16], kHex[byte % 16]}, 6}
                           : Spelling{{static_cast<char>(byte)}, 1};
  }
  for (std::size_t index = 0; index < kNamed.size(); ++index)
    all[static_cast<unsigned char>(kNamed[index])] = {{'\\', kNames[index]}, 2};
  return all;
}();

// Source code has an escape every few bytes, and a branch on each would be mispredicted. So every byte
// costs one copy of a whole Spelling, whose excess the next overwrites.
void write_string(std::string_view text, std::string& out) {
  constexpr std::size_t kPieceBytes = 1024;
  std::array<char, kPieceBytes * sizeof(Spelling)> buffer;
  out += '"';
  for (std::size_t start = 0; start < text.size(); start += kPieceBytes) {
    char* end = buffer.data();
    for (const unsigned char byte : text.substr(start, kPieceBytes)) {
      const Spelling& spelling = kSpellings[byte];
      std::memcpy(end, &spelling, sizeof spelling);
      end += spelling.size;
    }
    out.append(buffer.data(), end - buffer.data());
  }
  out += '"';
}

}  // namespace

void write_afresh(const Json& value, std::string& out) {
  if (value.is_string()) return write_string(value.get_ref<const std::string&>(), out);
  if (value.is_binary()) return void(out.append(value.get_binary().begin(), value.get_binary().end()));
  if (!value.is_structured()) return void(out += value.dump());
  out += value.is_object() ? '{' : '[';
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (item != value.begin()) out += ',';
    if (value.is_object()) {
      write_string(item.key(), out);
      out += ':';
    }
    write_afresh(*item, out);
  }
  out += value.is_object() ? '}' : ']';
}

std::optional<Json> parse_strictly(std::string_view text, std::size_t most_values) {
  text = base::without_bom(text);
  boost::json::parse_options options;
  options.max_depth = base::kJsonDepthLimit;
  boost::json::basic_parser<StrictEvents> parser(options, most_values);
  StrictEvents::Error error;
  if (parser.write_some(false, text.data(), text.size(), error) != text.size() || error) return std::nullopt;
  return parser.handler().take_result();
}

std::string write_afresh(const Json& value) {
  std::string text;
  write_afresh(value, text);
  return text;
}

const Json& member(const Json& object, std::string_view name) {
  static const Json absent;
  const auto found = object.find(name);
  return found == object.end() ? absent : *found;
}

std::string_view text_of(const Json& object, std::string_view name) {
  const Json& value = member(object, name);
  return value.is_string() ? value.get_ref<const std::string&>() : std::string_view();
}

std::optional<std::uint64_t> count_of(const Json& object, std::string_view name) {
  const Json& value = member(object, name);
  if (!value.is_number_integer() || value.get<std::uint64_t>() > kLargestCount) return std::nullopt;
  return value.get<std::uint64_t>();
}

}  // namespace bulkhead::credentials
