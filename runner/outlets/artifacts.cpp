#include "runner/outlets/artifacts.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <system_error>

#include <fmt/format.h>

#include "policy/formats/loopspec/outlets.h"

namespace bulkhead::runner {
namespace {

constexpr int kArtifactDepthLimit = 64;

// Artifacts' paths from the top of a tree, and the tree that each is in.
using ArtifactPlaces = std::map<std::string, base::Path>;

// No link is followed.
void find_artifacts(const base::Path& top, const std::string& subdir,
                    const policy::loopspec::Artifacts& wanted, ArtifactPlaces& places,
                    std::error_code& error) {
  namespace fs = std::filesystem;
  fs::recursive_directory_iterator entry(top, fs::directory_options::skip_permission_denied, error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    const base::Path name = entry->path().filename();
    if (name == ".git" || name == "node_modules" || entry.depth() >= kArtifactDepthLimit)
      entry.disable_recursion_pending();
    const std::string path = entry->path().lexically_relative(top / subdir);
    if (!path.starts_with("../") && policy::loopspec::is_artifact(wanted, path))
      places[entry->path().lexically_relative(top)] = top;
  }
}

// It fails where an earlier session kept a file under the name of one of its folders, or the reverse.
bool copy_to(const base::Path& path, std::string_view bytes) {
  try {
    base::make_private_dirs(path.parent_path());
    base::write_file(path, bytes);
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void warn_of_left_out(Engine& engine, base::Strings paths) {
  constexpr std::size_t kNamed = 20;
  if (paths.empty()) return;
  const std::size_t count = paths.size();
  paths.resize(std::min(count, kNamed));
  engine.log(
      records::Warning{fmt::format("artifacts left out ({}), as over max_files or max_bytes, no regular "
                                   "file, not what their extension says, or not writable: {}",
                                   count, base::join(paths, ", "))});
}

}  // namespace

// They come from the tree and not the commit, since reports are often ignored by git. For the same reason an
// earlier session's are kept: a resumed run's tree lacks them.
base::Json keep_artifacts(Engine& engine, const policy::loopspec::Artifacts& wanted) {
  const base::Path kept = engine.run().path / "artifacts";
  base::make_private_dirs(kept);
  ArtifactPlaces places;
  for (const base::Path& top : {kept, engine.work().tree().dir()}) {
    std::error_code error;
    find_artifacts(top, engine.subdir(), wanted, places, error);
    if (error) engine.log(records::Warning{"the search for artifacts ended early: " + error.message()});
  }
  base::Json index = base::Json::array();
  base::Strings left_out;
  std::size_t room = wanted.max_bytes;
  for (const auto& [path, top] : places) {
    const base::Fd folder = base::open_file(top, O_PATH | O_DIRECTORY);
    const auto bytes =
        index.size() < wanted.max_files ? base::read_beneath(folder.get(), path, room) : std::nullopt;
    if (!bytes || !policy::loopspec::suits_extension(path, *bytes) || !copy_to(kept / path, *bytes)) {
      left_out.push_back(path);
      continue;
    }
    room -= bytes->size();
    index.push_back({{"path", path}, {"bytes", bytes->size()}, {"sha256", base::sha256_hex(*bytes)}});
  }
  warn_of_left_out(engine, std::move(left_out));
  return index;
}

}  // namespace bulkhead::runner
