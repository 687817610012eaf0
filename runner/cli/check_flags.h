#pragma once

#include "runner/cli/invocation.h"
#include "runner/cli/run_flags.h"
#include "runner/session/loop_file/loop_file.h"
#include "runner/session/trial.h"

namespace bulkhead::runner {

// For a command that tries a check outside any run: the source, the check, its set-up and its zone,
// from the operator's config, then a loop.yml, then flags; the later wins.
class CheckFlags {
 public:
  // Whether ./loop.yml is read when neither a file nor --check is given.
  enum class LoopYml { by_default, when_named };

  explicit CheckFlags(Invocation& call, LoopYml loop_yml = LoopYml::by_default);
  CheckFlags(const CheckFlags&) = delete;
  CheckFlags& operator=(const CheckFlags&) = delete;

  // How often the check is run, and how it is disturbed.
  void add_probe_flags();
  // After parsing. The work is taken as it stands, uncommitted changes included, unless the flags say
  // otherwise.
  Trial trial() const;

  policy::RunSettings settings;

 private:
  Invocation& call_;
  GivenSettings given_;
  GivenSettings probe_given_;
  SourceFlags source_;
  std::string file_name_;
  std::optional<LoopFile> file_;
};

// Probes the check and, given a `mutate_command`, requires that it catch that bug. Prints what it finds and
// adds "probe" and "adequate" to the call's result. Halts on a fault.
void examine_check(Invocation& call, const Trial& trial, const std::string& mutate_command = "");

}  // namespace bulkhead::runner
