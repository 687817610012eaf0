// `compile`: a launcher, skill, guide, timer or workflow for a LoopSpec or LoopFlow file.

#include "policy/formats/loopflow/reader.h"
#include "policy/formats/loopspec/reader.h"
#include "runner/cli/commands.h"
#include "runner/cli/run_choice.h"
#include "runner/outlets/launchers.h"
#include "runner/session/loop_file/loop_file.h"

namespace bulkhead::runner {
namespace {

// The folder may be in a repository, whose links must not lead a write elsewhere.
void require_room(const base::Path& folder, const base::Path& name, const std::string& content, bool force) {
  base::Path path = folder;
  for (const auto& part : name) {
    path /= part;
    if (is_symlink(path))
      throw policy::UsageError(path.string() + " is a symbolic link; choose another --out");
  }
  if (!force && base::read_file_if_present(path).value_or(content) != content)
    throw policy::UsageError(path.string() +
                             " exists and differs; give --force to replace it, or another --out");
}

}  // namespace

int compile_command(Invocation& call) {
  CompileOrder order;
  std::string path;
  std::string out;
  bool force = false;
  add_workdir_flag(call);
  call.positional("FILE", path, "A LoopSpec or LoopFlow file");
  call.positionals("RUN-FLAGS", order.run_flags, "After --: flags that the launcher gives to `run`");
  call.option("--target", "standalone|github|claude-native|claude-code|n8n|babysitter|all", order.target,
              "What to write (default: the file's target)");
  call.option("--out", "DIR", out, "Where to write (default: here)");
  call.flag("--force", force, "Replace files that are there");
  call.examples("  bulkhead compile digest.yaml --out ~/loops/digest -- --egress-allow api.example.com\n");
  call.parse();
  if (path.empty()) throw policy::UsageError("name the loop file to compile");

  const LoopFile file = open_loop_file(path);
  file.require_runnable();
  const bool is_loopflow = file.reading.format == policy::loopflow::kFormat;
  if (!is_loopflow && file.reading.format != policy::loopspec::kFormat)
    throw policy::UsageError("`compile` takes a LoopSpec or LoopFlow file, and " + path + " is a " +
                             file.reading.format + " file");
  order.workdir = std::filesystem::current_path();
  order.folder = weakly_canonical(order.workdir / out);
  order.program = std::filesystem::read_symlink("/proc/self/exe");
  order.file = file.path;
  const auto files = (is_loopflow ? compile_loopflow : compile_loopspec)(file.reading.program, order);
  for (const auto& [name, content] : files) require_room(order.folder, name, content, force);

  for (const auto& [name, content] : files) {
    const base::Path written = order.folder / name;
    create_directories(written.parent_path());
    // A launcher has the operator's flags, whose values may be secret.
    base::write_file_atomically(written, content, name.ends_with(".sh") ? 0700 : 0644);
    call.result()["files"].push_back(written.string());
    call.print(base::printable(written.string()) + "\n");
    if (!name.ends_with(".timer")) continue;
    tell("To start the schedule:\n  systemctl --user link " +
         base::shell_quote(base::Path(written).replace_extension(".service").string()) +
         "\n  systemctl --user enable --now " + base::shell_quote(written.string()));
  }
  return 0;
}

}  // namespace bulkhead::runner
