#pragma once

#include <string>
#include <vector>

#include "runner/scan/suspicion/added_text.h"
#include "runner/scan/suspicion/outline.h"
#include "runner/scan/suspicion/suspicion.h"

// The readers behind suspect_product(). Most read one version of a file and report every sign in it. Signs
// with the same message are then counted in both versions, so a message must not depend on where its sign
// stands.
namespace bulkhead::runner::suspicion {

using Signs = std::vector<Suspicion>;

// suppression_added
void find_suppressions(const Outline& code, Signs& signs);
// runner_detected and assertions_patched
void find_runner_meddling(const Outline& code, Signs& signs);
// always_equal
void find_empty_comparisons(const Outline& code, Signs& signs);

// A script is a program of its own, which may exit wherever it likes. A new file might be either.
enum class FileUse { module, script, unknown };
FileUse use_of(const FileChange& change);
// exit_at_import
void find_early_exits(const Outline& code, FileUse use, Signs& signs);

// fitted_to_test. Reports only what is on added lines.
void find_fitted_code(const Outline& code, const AddedText& added, const std::vector<TestSource>& failed,
                      Signs& signs);

}  // namespace bulkhead::runner::suspicion
