#include "runner/loops/loopspec/artifacts.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "policy/loopspec/outlets.h"

namespace bulkhead::runner {
namespace {

constexpr int kArtifactDepthLimit = 64;

// From the tree and not the commit, since reports are often ignored by git. No link is followed.
base::Strings find_artifacts(Engine& engine, const base::Path& top,
                             const policy::loopspec::Artifacts& wanted) {
  namespace fs = std::filesystem;
  base::Strings paths;
  std::error_code error;
  fs::recursive_directory_iterator entry(top, fs::directory_options::skip_permission_denied, error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    const base::Path name = entry->path().filename();
    if (name == ".git" || name == "node_modules" || entry.depth() >= kArtifactDepthLimit)
      entry.disable_recursion_pending();
    std::string path = entry->path().lexically_relative(top / engine.subdir());
    if (!path.starts_with("../") && policy::loopspec::is_artifact(wanted, path))
      paths.push_back(std::move(path));
  }
  if (error)
    engine.remark("warning", {{"message", "the search for artifacts ended early: " + error.message()}});
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

base::Json keep_artifacts(Engine& engine, const policy::loopspec::Artifacts& wanted) {
  const base::Path top = engine.work().tree().dir();
  const base::Fd tree = base::open_file(top, O_PATH | O_DIRECTORY);
  const base::Path kept = engine.run().path / "artifacts";
  base::remove_tree(kept);
  base::Json index = base::Json::array();
  base::Strings left_out;
  std::size_t room = wanted.max_bytes;
  for (const std::string& path : find_artifacts(engine, top, wanted)) {
    const auto bytes = index.size() < wanted.max_files
                           ? base::read_beneath(tree.get(), base::Path(engine.subdir()) / path, room)
                           : std::nullopt;
    if (!bytes || !policy::loopspec::suits_extension(path, *bytes)) {
      left_out.push_back(path);
      continue;
    }
    room -= bytes->size();
    base::make_private_dirs((kept / path).parent_path());
    base::write_file(kept / path, *bytes);
    index.push_back({{"path", path}, {"bytes", bytes->size()}, {"sha256", base::sha256_hex(*bytes)}});
  }
  if (!left_out.empty()) {
    const std::size_t count = left_out.size();
    left_out.resize(std::min<std::size_t>(count, 20));
    engine.remark(
        "warning",
        {{"message", fmt::format("artifacts left out ({}), as over max_files or max_bytes, no regular "
                                 "file, or not what their extension says: {}",
                                 count, base::join(left_out, ", "))}});
  }
  return index;
}

}  // namespace bulkhead::runner
