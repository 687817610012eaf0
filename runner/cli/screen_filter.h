#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

namespace bulkhead::runner {

// Lets a zone draw on a terminal, and do no more. Of its escape sequences, only listed ones pass: none that
// reaches the clipboard, the title, the scrollback, a file or a link, or that makes the terminal type text of
// the zone's choosing.
class ScreenFilter {
 public:
  // A terminal's answer to a query is typed input, so queries pass only if the zone is the one that reads it.
  explicit ScreenFilter(bool zone_reads_keys) : zone_reads_keys_(zone_reads_keys) {}

  // Gives what may be shown. A character or sequence that is cut in two is held back until it is whole.
  std::string pass(std::string_view piece);
  // Undoes the modes that the zone has left set. Empty if there are none.
  std::string restoration() const;

 private:
  enum class State { text, escape, control, command, other_string };

  void take(char byte);
  void take_text(char byte);
  void end_escape();
  void end_control();
  void end_command();
  bool admits_control(std::string_view kind, std::string_view numbers);
  void set_modes(std::string_view numbers, char action);

  bool zone_reads_keys_;
  State state_ = State::text;
  std::string held_;   // of the character or sequence under way, without what introduced it
  std::string shown_;  // of the piece under way
  std::map<std::string, std::string> undo_;
  std::string alternate_screen_;    // the mode that entered it
  std::array<int, 2> keyboards_{};  // protocols pushed on the main and on the alternate screen
};

}  // namespace bulkhead::runner
