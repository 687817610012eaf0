#include "runner/engine/setup/survey.h"

#include <fcntl.h>

#include <algorithm>

#include "base/files.h"
#include "clone/disk.h"

namespace bulkhead::runner {

void survey(int top, const Surveyor& visit) {
  base::Strings folders{""};
  while (!folders.empty()) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    const base::Fd dir = base::open_beneath(top, folder + ".", O_RDONLY | O_DIRECTORY);
    if (!dir) base::throw_errno("read the folder " + folder.substr(0, 200));
    base::Strings names = clone::list_names(dir.get());
    std::ranges::sort(names);
    for (const std::string& name : names) {
      struct stat info{};
      const std::string path = folder + name;
      if (::fstatat(dir.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0)
        base::throw_errno("look at " + path.substr(0, 200));
      if (visit(path, info) && S_ISDIR(info.st_mode)) folders.push_back(path + "/");
    }
  }
}

}  // namespace bulkhead::runner
