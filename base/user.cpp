#include "base/user.h"

#include <pwd.h>
#include <unistd.h>

namespace bulkhead::base {

std::string user_name() {
  const passwd* account = ::getpwuid(::getuid());
  return account == nullptr ? std::to_string(::getuid()) : account->pw_name;
}

}  // namespace bulkhead::base
