#pragma once

#include <map>
#include <set>
#include <string>
#include <thread>

#include "base/files.h"
#include "base/text.h"
#include "clone/repository.h"

namespace bulkhead::runner {

// What set-up was seen to use of a work tree. Paths start at its top, and a folder's ends in a slash.
struct Reads {
  bool complete = false;
  std::set<std::string> files;    // opened, moved, linked or removed
  std::set<std::string> folders;  // listed

  void add(const Reads& more);
  // Whether the folder was named in a listing. Tools then look into it for a mark, such as `__init__.py`.
  bool listed_above(std::string_view folder) const;
  // Whether the step from one commit to the other changed any of that.
  bool altered_by(const std::vector<clone::Change>& changes, clone::Repository& repository,
                  const std::string& from, const std::string& to) const;
};

// Has the kernel report on some folders of a tree, for as long as set-up runs. No zone can reach the watch.
class ReadWatch {
 public:
  ReadWatch(const base::Path& tree, const base::Strings& folders);
  ReadWatch(const ReadWatch&) = delete;
  ReadWatch& operator=(const ReadWatch&) = delete;
  ~ReadWatch();

  // Once set-up's zone is dead.
  Reads finish();

 private:
  void take_events();
  void stop();

  base::Fd events_;
  std::map<int, std::string> watched_;
  Reads reads_;
  base::Pipe running_ = base::make_pipe();
  std::thread taker_;
};

}  // namespace bulkhead::runner
