#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runner/review/record.h"

// A diff as a list of files, in memory that does not grow with it.
namespace bulkhead::runner::review {

// By path, why a reviewer must see that file. It is listed first and shown whatever else is left out.
using Marks = std::map<std::string, std::string>;

struct PatchLine {
  enum class Kind : std::uint8_t { context, added, removed, heading };
  Kind kind = Kind::context;
  std::uint64_t number = 0;  // in the new file; 0 for a line that is not there
  std::string text;          // with its sign
  std::size_t bytes_left_out = 0;
};

struct PatchedFile {
  std::string path;
  std::string old_path;  // when it was renamed
  std::string mark;
  base::Strings facts;  // "new", "deleted", a change of mode
  std::uint64_t added = 0;
  std::uint64_t removed = 0;
  std::vector<PatchLine> lines;
  std::uint64_t lines_left_out = 0;
  bool binary = false;
  bool unreadable = false;    // the diff has none of its content as text
  bool hidden_bytes = false;  // in an added line, a final carriage return aside

  bool shown_whole() const;
};

struct Patch {
  std::vector<PatchedFile> files;
  std::uint64_t files_left_out = 0;
  std::uint64_t added = 0;
  std::uint64_t removed = 0;
  bool has_open_turn = false;  // it includes edits that are not recorded yet
  base::Strings unread;        // paths of those that could not be read
};

class PatchReader {
 public:
  // `room` is for the lines of files with no mark. Once it is spent, each of those keeps `least` bytes.
  PatchReader(Marks marks, std::size_t room, std::size_t least);

  void take(std::string_view line);
  void note_open_turn(const base::Strings& unread);
  Patch finish() &&;
  std::size_t room() const { return room_; }

 private:
  void begin_file(std::string_view names);
  void take_heading(std::string_view line);
  void take_hunk_line(std::string_view line);
  void keep(PatchLine::Kind kind, std::string_view line);
  void end_file();

  Marks marks_;
  std::size_t room_;
  std::size_t least_;
  std::size_t marked_room_;
  Patch patch_;
  std::optional<PatchedFile> file_;
  std::size_t file_bytes_ = 0;
  std::uint64_t next_number_ = 0;
  bool in_hunks_ = false;
};

// Each gives the reader a diff, or returns false if the record failed verification or the commits are not at
// hand.
bool read_result(const Record& record, PatchReader& reader);
bool read_commit(const Record& record, const std::string& commit, PatchReader& reader);

}  // namespace bulkhead::runner::review
