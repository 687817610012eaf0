#include "runner/scan/test_report.h"

namespace bulkhead::runner {

// RSpec is not asked. A format in SPEC_OPTS replaces the project's own, and with it any report file.
std::string_view naming_prelude() {
  return
      // pytest lists passes in its short summary. -v would be cancelled by a -q, and -rA would also print
      // what each passing test logged. The last -r wins, so f and E keep the failures listed.
      R"sh(export PYTEST_ADDOPTS="${PYTEST_ADDOPTS:+$PYTEST_ADDOPTS }-rpXfE"; )sh"

      // Only `go test` knows -test.v, whereas -v would make `go build` and `go run` print more. The variable
      // hides flags that `go env -w` stored, so it is not introduced where there may be some.
      R"sh(if [ -n "${GOFLAGS-}" ] || [ ! -s "${GOENV:-${XDG_CONFIG_HOME:-${HOME-}/.config}/go/env}" ]; then )sh"
      R"sh(export GOFLAGS="${GOFLAGS:+$GOFLAGS }-test.v"; fi; )sh"

      // Rake hands TESTOPTS to minitest and test-unit in place of a task's own options, which may choose
      // tests or write reports. So it is not introduced where a task file mentions options.
      R"sh(bulkhead_rake=; )sh"
      R"sh(for bulkhead_file in [Rr]akefile [Rr]akefile.rb */Rakefile rakelib/*.rake tasks/*.rake lib/tasks/*.rake; )sh"
      R"sh(do if [ -f "$bulkhead_file" ] && [ -r "$bulkhead_file" ]; then bulkhead_rake=${bulkhead_rake:-plain}; )sh"
      R"sh(while read -r bulkhead_line || [ -n "$bulkhead_line" ]; do )sh"
      R"sh(case $bulkhead_line in *.options*|*TESTOPT*|*TEST_OPT*) bulkhead_rake=options;; esac; )sh"
      R"sh(done <"$bulkhead_file"; fi; done; )sh"
      // Rake takes the first of these that is set.
      R"sh(bulkhead_line=${TESTOPTS-${TESTOPT-${TEST_OPTS-${TEST_OPT-}}}}; )sh"
      R"sh(if [ -n "$bulkhead_line" ] || [ "$bulkhead_rake" = plain ]; then )sh"
      R"sh(export TESTOPTS="${bulkhead_line:+$bulkhead_line }-v"; fi; )sh"
      R"sh(unset bulkhead_rake bulkhead_file bulkhead_line)sh";
}

}  // namespace bulkhead::runner
