#include "runner/cli/screen_filter.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "base/utf8.h"

namespace bulkhead::runner {
namespace {

constexpr char kEscape = '\x1b';
constexpr std::size_t kLongestSequence = 128;
constexpr int kMostKeyboards = 64;
constexpr std::string_view kNumerals = "0123456789;:";

// Lists of words, each between spaces.
constexpr std::string_view kAlternateScreens = " 47 1047 1049 ";
constexpr std::string_view kModesUsuallyOn = " 7 25 ";
// Cursor keys, blinking, the mouse, focus, pasting, whole frames, graphemes, and news of the colour scheme.
constexpr std::string_view kModesUsuallyOff = " 1 12 1000 1002 1003 1004 1006 1007 2004 2026 2027 2031 ";

bool is_listed(std::string_view word, std::string_view list) {
  return list.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

bool is_one_of(char byte, std::string_view bytes) {
  return bytes.find(byte) != std::string_view::npos;
}

// The terminal answers each of these with numbers, or with its own name.
bool is_query(std::string_view kind, std::string_view numbers) {
  if (kind == "t") return is_listed(numbers, " 14 16 18 ");
  if (kind == "n" || kind == "?n") return is_listed(numbers, " 5 6 996 ");
  return is_listed(kind, " c >c >q ?u ?$p ");
}

bool asks_for_a_colour(std::string_view command) {
  if (!command.ends_with(";?")) return false;
  command.remove_suffix(2);
  return is_listed(command, " 10 11 12 ") ||
         (command.starts_with("4;") && base::parse_number<unsigned char>(command.substr(2)));
}

}  // namespace

std::string ScreenFilter::pass(std::string_view piece) {
  for (const char byte : piece) take(byte);
  return std::exchange(shown_, {});
}

void ScreenFilter::take(char byte) {
  const bool cancels = byte == '\x18' || byte == '\x1a';
  const bool in_string = state_ == State::command || state_ == State::other_string;
  if (byte == kEscape || cancels || (in_string && byte == '\a')) {
    if (state_ == State::command && !cancels) end_command();
    held_.clear();
    state_ = byte == kEscape ? State::escape : State::text;
    return;
  }
  if (state_ == State::text) return take_text(byte);
  if (held_.size() <= kLongestSequence) held_ += byte;
  if (in_string) return;

  const auto code = static_cast<unsigned char>(byte);
  if (code >= ' ' && code < (state_ == State::escape ? '0' : '@')) return;
  const State ended = std::exchange(state_, State::text);
  if (held_.size() <= kLongestSequence) ended == State::escape ? end_escape() : end_control();
  held_.clear();
}

// Some terminals take the codes from 0x80 to 0x9f for the start of a sequence, as bytes or as characters.
void ScreenFilter::take_text(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  if ((code & 0xc0) != 0x80) held_.clear();
  if (code < 0x80) {
    if (byte == '\x0e') undo_["shift"] = "\x0f";
    if ((code >= ' ' && code != 0x7f) || is_one_of(byte, "\a\b\t\n\v\f\r\x0e\x0f")) shown_ += byte;
    return;
  }
  held_ += byte;
  const base::Character character = base::first_character(held_);
  if (character.size != 0 && character.code >= 0xa0) shown_ += held_;
  if (character.size != 0 || held_.size() == 4) held_.clear();
}

void ScreenFilter::end_escape() {
  if (held_ == "[") state_ = State::control;
  if (held_ == "]") state_ = State::command;
  // The last names a window of tmux or screen.
  if (is_listed(held_, " P X ^ _ k ")) state_ = State::other_string;
  if (!is_listed(held_, " 7 8 D E M = > (B (0 )B )0 ")) return;
  if (held_ == "=") undo_["keypad"] = "\x1b>";
  if (held_ == "(0") undo_["characters"] = "\x1b(B";
  shown_ += kEscape + held_;
}

void ScreenFilter::end_command() {
  if (zone_reads_keys_ && asks_for_a_colour(held_)) shown_ += "\x1b]" + held_ + "\x1b\\";
}

void ScreenFilter::end_control() {
  const std::string_view whole = held_;
  const std::size_t start = is_one_of(whole.front(), "<=>?") ? 1 : 0;
  const std::size_t end = whole.find_first_not_of(kNumerals, start);
  const std::string_view numbers = whole.substr(start, end - start);
  const std::string kind = fmt::format("{}{}", whole.substr(0, start), whole.substr(end));
  if (kind == "?h" || kind == "?l") return set_modes(numbers, kind.back());
  if (admits_control(kind, numbers)) shown_ += "\x1b[" + held_;
}

bool ScreenFilter::admits_control(std::string_view kind, std::string_view numbers) {
  const auto undone_by = [&](std::string_view sequence) {
    undo_[std::string(kind)] = sequence;
    return true;
  };
  if (kind.size() == 1 && is_one_of(kind[0], "@ABCDEFGHIKLMPSXZ`abdefsu")) return true;
  // With more numbers, xterm starts to track the mouse and waits for an answer.
  if (kind == "T") return numbers.find(';') == std::string_view::npos;
  // 3 erases the scrollback.
  if (kind == "J") return numbers.empty() || is_listed(numbers, " 0 1 2 ");
  if (kind == "m") return undone_by(is_listed(numbers, "  0 00 ") ? "" : "\x1b[m");
  // Setting the margins moves the cursor, so it is saved meanwhile.
  if (kind == "r") return undone_by(numbers.empty() ? "" : "\0337\x1b[r\0338");
  if (kind == " q") return undone_by("\x1b[0 q");
  if (kind == "h" || kind == "l") return numbers == "4" && undone_by("\x1b[4l");
  if (!zone_reads_keys_) return false;

  if (kind == ">m") return (numbers == "4" || numbers.starts_with("4;")) && undone_by("\x1b[>4m");
  int& keyboards = keyboards_.at(alternate_screen_.empty() ? 0 : 1);
  if (kind == ">u") {
    if (keyboards >= kMostKeyboards) return false;
    ++keyboards;
    return true;
  }
  if (kind == "=u") return keyboards > 0;
  if (kind != "<u") return is_query(kind, numbers);
  // Those beneath the zone's own are the shell's.
  const int popped = std::min(keyboards, std::max(base::parse_number<int>(numbers).value_or(1), 1));
  keyboards -= popped;
  if (popped > 0) shown_ += fmt::format("\x1b[<{}u", popped);
  return false;
}

void ScreenFilter::set_modes(std::string_view numbers, char action) {
  for (const std::string_view mode : base::split(numbers, ';')) {
    const bool usually_on = is_listed(mode, kModesUsuallyOn);
    if (is_listed(mode, kAlternateScreens)) {
      alternate_screen_ = action == 'h' ? mode : "";
    } else if (usually_on || (zone_reads_keys_ && is_listed(mode, kModesUsuallyOff))) {
      const char usual = usually_on ? 'h' : 'l';
      undo_[std::string(mode)] = action == usual ? "" : fmt::format("\x1b[?{}{}", mode, usual);
    } else {
      continue;
    }
    shown_ += fmt::format("\x1b[?{}{}", mode, action);
  }
}

std::string ScreenFilter::restoration() const {
  const auto pop = [](int count) { return count == 0 ? std::string() : fmt::format("\x1b[<{}u", count); };
  std::string text;
  if (!alternate_screen_.empty()) text = pop(keyboards_[1]) + "\x1b[?" + alternate_screen_ + "l";
  text += pop(keyboards_[0]);
  for (const auto& [what, sequence] : undo_) text += sequence;
  return text;
}

}  // namespace bulkhead::runner
