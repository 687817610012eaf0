// bulkhead-remover CACHE: returns at once, and empties that cache's trash in the background.

#include <sys/resource.h>
#include <unistd.h>

#include <exception>

#include "clone/trash.h"

int main(int argc, char** argv) {
  constexpr int kYielding = 19;
  if (argc != 2 || ::daemon(0, 0) != 0) return 1;
  ::setpriority(PRIO_PROCESS, 0, kYielding);
  try {
    bulkhead::clone::empty_trash(argv[1]);
    return 0;
  } catch (const std::exception&) {
    return 1;  // `bulkhead gc` meets the same fault, and reports it
  }
}
