#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runner/scan/readers/reading.h"

namespace bulkhead::runner::readers {

// Cuts one of a check's two streams into lines, and hands each to the readers of its channel. The streams are
// read apart because the order in which their pieces arrive differs from run to run.
class Stream {
 public:
  Stream(Findings& findings, bool standard_error) : findings_(findings), standard_error_(standard_error) {}

  void feed(std::string_view piece);
  void close();

 private:
  // One reader of each kind, for one channel.
  struct Audience {
    Channel channel;
    std::vector<std::unique_ptr<Reader>> readers;
    std::string previous;
    bool after_blank = false;

    void hear(std::string_view text, std::size_t number, bool prefixed);
    void close();
  };

  void read_part(std::string_view bytes, bool ends_line);
  void read_line(std::string_view text);
  Audience& audience_of(const std::string& label);

  Findings& findings_;
  bool standard_error_;
  std::string pending_;    // the start of a line
  bool mid_line_ = false;  // a long line's first part has been read
  std::size_t line_number_ = 0;
  std::list<Audience> audiences_;  // the most recently used first
  std::map<std::string, std::list<Audience>::iterator> by_label_;
};

}  // namespace bulkhead::runner::readers
