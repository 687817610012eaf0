// Reads each input as a `.loop` file that is also every file it names, and as a list for `for each`. The IR
// of valid text must be valid as JSON, and a file that would run must make a program.

#include <algorithm>

#include "policy/formats/loopflow/items.h"
#include "policy/formats/loopflow/program.h"
#include "policy/formats/loopflow/reader.h"
#include "tests/fuzz/fuzzing.h"

namespace {

using namespace bulkhead;

policy::Reading read_flow(std::string_view text) {
  policy::LoopText file{.name = "a.loop", .text = text, .neighbour = [text](const std::string& path) {
                          return path.size() == 1 ? std::optional<std::string>(text) : std::nullopt;
                        }};
  if (text.starts_with('{')) file.yaml = policy::load_yaml(text, file.yaml_errors);
  return policy::loopflow::read(file);
}

}  // namespace

void bulkhead::fuzz(std::string_view input) {
  policy::loopflow::items_of("a.md", input);
  policy::loopflow::items_of("a.yml", input);
  const policy::Reading reading = read_flow(input);
  if (reading.normalized.is_null()) return;
  const std::string ir = reading.normalized.dump(-1, ' ', /*ensure_ascii=*/false);
  // YAML, as which the IR is loaded, does not take every character that JSON does.
  if (std::ranges::all_of(ir, [](char letter) { return letter >= ' ' && letter <= '~'; }))
    require(read_flow(ir).normalized == reading.normalized);
  const auto warnings =
      std::ranges::count(reading.diagnostics, policy::Severity::warning, &policy::Diagnostic::severity);
  if (warnings != std::ssize(reading.diagnostics)) return;
  policy::loopflow::program_from_json(base::parse_json(base::to_text(reading.program)).value()).name();
}
