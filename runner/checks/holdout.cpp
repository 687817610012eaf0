#include "runner/checks/holdout.h"

#include <algorithm>

#include "base/crypto.h"

namespace bulkhead::runner {
namespace {

constexpr std::uintmax_t kHoldoutBytes = 1ULL << 30;

[[noreturn]] void refuse_holdout(const std::string& folder, const std::string& why) {
  throw policy::UsageError("--holdout " + folder + ": " + why);
}

// From its top, in order.
std::vector<base::Path> files_beneath(const base::Path& top) {
  std::vector<base::Path> files;
  for (std::filesystem::recursive_directory_iterator entry(top), end; entry != end; ++entry) {
    if (entry->path().filename() == ".git") {
      entry.disable_recursion_pending();
    } else if (entry->is_symlink() || !entry->is_directory()) {
      files.push_back(entry->path().lexically_relative(top));
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

void freeze_holdout(const std::string& folder, const RunDir& run, clone::Repository& repository,
                    const base::Path& source) {
  using std::filesystem::perms;
  if (folder.empty()) return;
  if (!is_directory(base::Path(folder)))
    refuse_holdout(folder, "name a folder that is laid out as the repository is");
  const base::Path top = canonical(base::Path(folder));
  const std::vector<base::Path> files = files_beneath(top);
  if (files.empty()) refuse_holdout(folder, "it is empty; put tests in it, at their paths in the repository");

  const base::Strings cloned = repository.files(repository.base_commit());
  std::uintmax_t bytes = 0;
  for (const base::Path& file : files) {
    if (!is_regular_file(symlink_status(top / file)))
      refuse_holdout(folder, file.string() + " is no plain file; copy it in");
    bytes += file_size(top / file);
    if (bytes > kHoldoutBytes) refuse_holdout(folder, "it holds over 1 GiB; keep only tests in it");
    if (!source.empty() &&
        std::ranges::binary_search(cloned, (top / file).lexically_relative(source).string()))
      refuse_holdout(
          folder, "the agent's clone has " + file.string() + " too; keep the folder outside the repository");
    create_directories((run.holdout() / file).parent_path());
    copy_file(top / file, run.holdout() / file);
  }
  // A zone may have a uid of its own. The run's folder keeps other users out.
  permissions(run.holdout(), perms{0755});
  for (const auto& entry : std::filesystem::recursive_directory_iterator(run.holdout())) {
    const bool runs =
        entry.is_directory() || (entry.status().permissions() & perms::owner_exec) != perms::none;
    permissions(entry.path(), runs ? perms{0755} : perms{0644});
  }
}

Verdict check_with_holdout(const Check& check, const std::string& commit) {
  Engine& engine = check.engine();
  return check.run(*engine.fork(commit), "holdout", Prelude().lay_over(engine.run().holdout()));
}

std::string holdout_digest(const RunDir& run) {
  base::Hasher digest;
  for (const base::Path& file : files_beneath(run.holdout()))
    digest.update(base::sha256_hex(base::read_file(run.holdout() / file, kHoldoutBytes)) + "  " +
                  file.string() + "\n");
  return digest.hex();
}

}  // namespace bulkhead::runner
