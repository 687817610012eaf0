#include "base/helper_program.h"

#include <stdexcept>

namespace bulkhead::base {

std::string_view version() {
  return BULKHEAD_VERSION;
}

Path helper_program(std::string_view name) {
  Path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  if (folder.filename() != "libexec") folder /= "libexec";
  Path program = folder / name;
  // Debian installs a library without the permission to execute it.
  if (::access(program.c_str(), name.ends_with(".so") ? R_OK : X_OK) != 0) {
    throw std::runtime_error(program.string() + " is missing; keep the libexec folder beside bulkhead");
  }
  return program;
}

}  // namespace bulkhead::base
