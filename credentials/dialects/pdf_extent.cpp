// Reads a PDF from start to end, not by its cross-reference table, so every version of every object counts.

#include "credentials/dialects/pdf_extent.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <string>
#include <utility>

#include "base/text.h"
#include "credentials/dialects/vetting.h"
#include "credentials/inflater.h"

namespace bulkhead::credentials {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kBlanks = " \t\r\n\f\0"sv;
constexpr std::string_view kWordEnds = " \t\r\n\f\0()<>[]{}/%"sv;
constexpr std::uint64_t kMostUnpackedBytes = 4 << 20;
constexpr std::size_t kMostFilters = 3;

// Readers take 06 and +6 for 6.
std::uint64_t object_number(std::string_view word) {
  return base::parse_number<std::uint64_t>(word.substr(word.starts_with('+') ? 1 : 0)).value_or(0);
}

// Names and words, and the brackets between them. Strings and comments are skipped.
class PdfWords {
 public:
  explicit PdfWords(std::string_view text) : rest_(text) {}

  // Empty at the end.
  std::string next() {
    for (;;) {
      skip_to(rest_.find_first_not_of(kBlanks));
      if (rest_.starts_with('%')) {
        skip_to(rest_.find_first_of("\r\n"));
      } else if (rest_.starts_with('(')) {
        skip_string();
      } else {
        break;
      }
    }
    if (rest_.empty()) return "";
    const bool bracket = rest_[0] != '/' && kWordEnds.find(rest_[0]) != std::string_view::npos;
    return unescaped(skip_to(bracket ? 1 : rest_.find_first_of(kWordEnds, 1)));
  }

  // After the word "stream".
  std::string_view stream() {
    std::string_view data = skip_to(rest_.find("endstream"));
    data.remove_prefix(std::min(data.size(), data.find_first_not_of("\r\n")));
    return data.substr(0, data.find_last_not_of("\r\n") + 1);
  }

  // Of the strings that were skipped so far, with their brackets.
  std::uint64_t string_bytes() const { return string_bytes_; }

 private:
  // Returns what it passed over.
  std::string_view skip_to(std::size_t place) {
    const std::string_view passed = rest_.substr(0, place);
    rest_.remove_prefix(passed.size());
    return passed;
  }

  void skip_string() {
    std::size_t at = 1;
    for (std::size_t depth = 1; depth > 0 && at < rest_.size(); ++at) {
      if (rest_[at] == '(') ++depth;
      if (rest_[at] == ')') --depth;
      if (rest_[at] == '\\') ++at;
    }
    string_bytes_ += skip_to(at).size();
  }

  // /P#61ge is /Page.
  static std::string unescaped(std::string_view word) {
    std::string plain;
    for (std::size_t at = 0; at < word.size(); ++at) {
      unsigned char byte = word[at];
      if (byte == '#' && at + 2 < word.size()) {
        std::from_chars(&word[at + 1], &word[at + 2] + 1, byte, 16);
        at += 2;
      }
      plain += static_cast<char>(byte);
    }
    return plain;
  }

  std::string_view rest_;
  std::uint64_t string_bytes_ = 0;
};

std::string from_ascii85(std::string_view text) {
  std::string bytes;
  std::uint32_t group = 0;
  int digits = 0;
  const auto flush = [&] {
    for (int padding = digits; padding < 5; ++padding) group = group * 85 + 84;
    for (int byte = 0; byte < digits - 1; ++byte) bytes += static_cast<char>(group >> (24 - 8 * byte));
    group = 0;
    digits = 0;
  };
  for (const char c : text.substr(0, text.find("~>"))) {
    if (c == 'z') bytes.append(4, '\0');
    if (c < '!' || c > 'u') continue;
    group = group * 85 + (c - '!');
    if (++digits == 5) flush();
  }
  flush();
  return bytes;
}

struct Drawing {
  std::uint64_t text_bytes = 0;
  std::uint64_t draws = 0;  // of images and forms
};

// Most of a content stream is positions and paths. Its text is in (strings) and <hexadecimal strings>.
Drawing read_drawing(std::string_view content) {
  Drawing drawing;
  PdfWords words(content);
  bool in_hex = false;
  for (std::string word = words.next(); !word.empty(); word = words.next()) {
    if (word == "Do") ++drawing.draws;
    in_hex = word == "<" || (in_hex && word != ">");
    if (in_hex) drawing.text_bytes += word.size();
  }
  drawing.text_bytes += words.string_bytes();
  return drawing;
}

class PdfSurvey {
 public:
  // The file itself, or the objects that one of its streams holds.
  void read(std::string_view text, bool packed) {
    PdfWords words(text);
    Object object;
    std::string key;    // the latest name
    std::string older;  // the two words before this one
    std::string old;
    for (std::string word = words.next(); !word.empty() && measurable_; word = words.next()) {
      if (word == "obj") {
        object = {.number = object_number(older)};
        key.clear();
      } else if (word == "stream" && !packed) {
        read_stream(std::exchange(object, {}), words.stream());
      } else if (word == "R") {
        note_reference(key, object_number(older));
      } else if (word[0] == '/') {
        note_name(old, word, object);
        key = word;
      } else if (old == "/Count") {
        stated_pages_ = std::max(stated_pages_, base::parse_number<std::uint32_t>(word).value_or(0));
      }
      older = std::exchange(old, std::move(word));
    }
  }

  std::optional<PdfExtent> extent() const {
    const auto is_drawn = [&](std::uint64_t number) {
      return drawn_.contains(number) || listed_.contains(number);
    };
    if (!measurable_ || pages_ == 0 || std::ranges::any_of(skipped_, is_drawn)) return std::nullopt;
    return PdfExtent{std::max<std::uint64_t>(pages_, stated_pages_), text_bytes_ + draws_ * largest_form_,
                     unpacked_bytes_};
  }

 private:
  struct Object {
    std::uint64_t number = 0;
    base::Strings filters;
    bool is_picture_or_font = false;
    bool is_form = false;
    bool holds_objects = false;
  };

  void note_name(const std::string& before, const std::string& name, Object& object) {
    if (name == "/Encrypt") measurable_ = false;
    if (before == "/Type" && name == "/Page") ++pages_;
    if (before == "/Type" && name == "/ObjStm") object.holds_objects = true;
    if (before == "/Subtype" && name == "/Form") object.is_form = true;
    if (is_one_of(name, {"/Length1", "/XRef"}) ||
        (before == "/Subtype" && is_one_of(name, {"/Image", "/Type1C", "/CIDFontType0C", "/OpenType"}))) {
      object.is_picture_or_font = true;
    }
    const bool is_filter = name.ends_with("Decode") && name != "/Decode";
    if (is_filter || is_one_of(name, {"/Predictor", "/Fl", "/LZW", "/A85", "/AHx", "/RL"}))
      object.filters.push_back(name);
  }

  // A page or a content stream that is used twice is read twice, and such repeats can be nested.
  void note_reference(const std::string& key, std::uint64_t number) {
    // An object that is only a list may be some page's contents.
    if (key.empty()) listed_.insert(number);
    if ((key == "/Kids" || key == "/Contents") && !drawn_.insert(number).second) measurable_ = false;
  }

  void read_stream(const Object& object, std::string_view data) {
    if (object.is_picture_or_font && !object.is_form && !object.holds_objects) {
      skipped_.push_back(object.number);
      return;
    }
    std::optional<std::string> plain(data);
    if (object.filters.size() > kMostFilters) plain.reset();
    if (object.filters.empty()) unpacked_bytes_ += data.size();
    for (const std::string& filter : object.filters) {
      if (plain && filter == "/ASCII85Decode") {
        plain = from_ascii85(*plain);
      } else {
        plain = plain && filter == "/FlateDecode" ? Inflater().feed(*plain) : std::nullopt;
      }
      unpacked_bytes_ += plain ? plain->size() : 0;
      if (unpacked_bytes_ > kMostUnpackedBytes) plain.reset();
    }
    if (!plain || unpacked_bytes_ > kMostUnpackedBytes) {
      measurable_ = false;
    } else if (object.holds_objects) {
      read(*plain, true);
    } else {
      count_content(object, *plain);
    }
  }

  void count_content(const Object& object, std::string_view content) {
    const auto [text_bytes, draws] = read_drawing(content);
    text_bytes_ += text_bytes;
    draws_ += draws;
    if (!object.is_form) return;
    largest_form_ = std::max(largest_form_, text_bytes);
    // Forms that draw forms multiply each other.
    if (draws > 0) measurable_ = false;
  }

  bool measurable_ = true;
  std::uint64_t pages_ = 0;
  std::uint32_t stated_pages_ = 0;
  std::uint64_t unpacked_bytes_ = 0;
  std::uint64_t text_bytes_ = 0;
  std::uint64_t draws_ = 0;
  std::uint64_t largest_form_ = 0;
  std::set<std::uint64_t> drawn_;  // the numbers of pages and of their contents
  std::set<std::uint64_t> listed_;
  std::vector<std::uint64_t> skipped_;
};

}  // namespace

std::optional<PdfExtent> measure_pdf(std::string_view file) {
  if (!file.starts_with("%PDF-")) return std::nullopt;
  PdfSurvey survey;
  survey.read(file, false);
  return survey.extent();
}

}  // namespace bulkhead::credentials
