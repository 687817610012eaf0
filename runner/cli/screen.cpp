#include "runner/cli/screen.h"

#include <system_error>

#include "runner/cli/terminal.h"

namespace bulkhead::runner {

void Screen::write(std::string_view bytes) const {
  try {
    write_to_caller(fd_, bytes);
  } catch (const std::system_error&) {
    return;  // it has hung up, which ends the step in good order
  }
}

}  // namespace bulkhead::runner
