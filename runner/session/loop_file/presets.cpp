#include "runner/session/loop_file/presets.h"

#include <stdexcept>

#include "clone/git.h"
#include "policy/formats/loopflow/preset_pin.h"
#include "runner/outlets/forge.h"
#include "runner/record/store.h"

namespace bulkhead::runner {
namespace {

using policy::loopflow::PresetPin;

constexpr std::size_t kDigitsOfSha256 = 64;

base::Path preset_store(const std::string& id) {
  return state_dir() / "presets" / base::sha256_hex(id);
}

std::string preset_url(const PresetPin& pin) {
  std::string registry = base::env("BULKHEAD_PRESET_REGISTRY").value_or("https://github.com");
  if (!registry.ends_with('/') && !registry.ends_with(':')) registry += '/';
  return registry + pin.repository;
}

}  // namespace

// Nothing is ever checked out, so its links, attributes and submodules are only data.
policy::NeighbourReader open_preset(const std::string& id) {
  const base::Path store = preset_store(id);
  if (!is_directory(store)) return {};
  return [store, commit = PresetPin::parse(id).value().commit](
             const std::string& path) -> std::optional<std::string> {
    if (path.find('\0') != std::string::npos) return std::nullopt;
    try {
      base::Completed blob =
          base::run(clone::Git::own(store).command({"cat-file", "blob", commit + ":" + path}),
                    {.output_limit = policy::kLoopFileLimit});
      return blob.status == 0 ? std::optional(std::move(blob.out)) : std::nullopt;
    } catch (const std::length_error&) {
      return std::nullopt;
    }
  };
}

void fetch_preset(const std::string& id) {
  const PresetPin pin = PresetPin::parse(id).value();
  const base::Path store = preset_store(id);
  base::make_private_dirs(store.parent_path());
  const base::TempDir scratch(store.parent_path());
  const base::Path fetched = scratch.path() / "git";
  clone::init_git_dir(fetched, pin.commit.size() == kDigitsOfSha256 ? clone::ObjectFormat::sha256
                                                                    : clone::ObjectFormat::sha1);
  if (const auto failure = fetch_commit(fetched, preset_url(pin), pin.commit)) {
    throw policy::Halt(
        policy::HaltReason::workspace_invalid,
        "the preset " + id +
            " could not be fetched; check its name, its commit and BULKHEAD_PRESET_REGISTRY. git said: " +
            *failure);
  }
  std::error_code error;
  rename(fetched, store, error);
  // Another run may have been quicker.
  if (!is_directory(store)) throw std::system_error(error, "keep the preset " + id);
}

}  // namespace bulkhead::runner
