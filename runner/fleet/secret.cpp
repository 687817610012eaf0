#include "runner/fleet/secret.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include <fmt/format.h>

#include "base/text_file.h"
#include "policy/halt.h"
#include "runner/receipt/signing_key.h"

namespace bulkhead::runner::fleet {

void export_secret_variables(const PodFolders& folders) {
  const auto in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folders.secret(), unreadable)) {
    const std::string name = entry.path().filename();
    if (!std::ranges::all_of(name, in_name)) continue;
    const std::string value(base::trim(base::without_bom(base::read_file(entry.path()))));
    base::checked("set " + name, [&] { return ::setenv(name.c_str(), value.c_str(), 1); });
  }
  if (unreadable)
    throw policy::UsageError("can't read the Secret in " + folders.secret().string() + ": " +
                             unreadable.message());
}

std::optional<base::Path> private_copy(const PodFolders& folders, std::string_view entry) {
  const auto stored = base::read_file_if_present(folders.secret() / entry);
  if (!stored) return std::nullopt;
  std::string text;
  for (const std::string_view line : base::file_lines(*stored)) text.append(line).append("\n");
  base::Path copy = folders.memory() / entry;
  base::write_file(copy, text);
  return copy;
}

void adopt_signing_key(const PodFolders& folders, const base::Path& state_dir) {
  const auto unusable = [](std::string_view problem) {
    return policy::UsageError(
        fmt::format("the Secret's {0} {1}; `BULKHEAD_STATE_DIR=DIR bulkhead key` makes one, as DIR/{0}",
                    kSigningKeyEntry, problem));
  };
  const auto copy = private_copy(folders, kSigningKeyEntry);
  // A key of the pod's own would sign receipts that nobody can verify.
  if (!copy) throw unusable("is missing");
  std::filesystem::remove(state_dir / kSigningKeyEntry);
  create_symlink(*copy, state_dir / kSigningKeyEntry);
  try {
    SigningKey::load(state_dir);
  } catch (const policy::Halt&) {
    throw unusable("is no Ed25519 private key in PEM");
  }
}

}  // namespace bulkhead::runner::fleet
