#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "policy/formats/loop_file/reading.h"
#include "policy/formats/loopflow/document.h"

// Gathers the files of a run: the one that was named, its project's config, presets and flow steps.
namespace bulkhead::policy::loopflow {

inline constexpr std::size_t kFlowFileLimit = 256;
inline constexpr std::size_t kFlowDepthLimit = 16;
inline constexpr std::size_t kGatheredBytesLimit = 16 << 20;

struct Source {
  // From the first file's folder, as all paths here are. A registry's file is beneath its preset's id.
  std::string path;
  std::string folder;  // with no final slash; for a registry's file, that of the file that uses it
  Document document;
  // With those of its preset. Each flow step has its source's index under "@file".
  base::Json config = base::Json::object();
  base::Json definitions = base::Json::array();
  int named_at = 0;  // the line of the first file that leads to this one

  // Calls `visit` with each loop's IR, stages' included.
  void each_loop(const std::function<void(base::Json&)>& visit);
};

struct Sources {
  std::deque<Source> files;  // the one that was named comes first
  std::map<std::string, std::string> texts;
  std::set<std::string> presets;  // the id of each that is from a registry, fetched or not
};

bool is_json_ir(const LoopText& file);
Sources gather_sources(const LoopText& file);

// Lexically normal; empty for the folder itself.
std::string joined_path(const std::string& folder, const std::string& path);

}  // namespace bulkhead::policy::loopflow
