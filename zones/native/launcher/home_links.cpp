#include "zones/native/launcher/home_links.h"

#include <sys/stat.h>

#include <filesystem>

namespace bulkhead::zones {

HomeLinks::HomeLinks(const StepPlan& step) : home_is_kept_(step.keep_home) {
  // An agent's zone has its commands' /home/zone, and a $HOME that nothing else may furnish.
  if (step.role == StepPlan::Role::agent) return;
  for (const HomeLink& link : step.home_links) add(link);
}

HomeLinks::~HomeLinks() {
  // A folder that the step has put something in stays, as does what it has put in a link's place.
  for (; home_is_kept_ && !made_.empty(); made_.pop_back()) {
    std::error_code stays;
    if (!is_regular_file(symlink_status(made_.back(), stays))) remove(made_.back(), stays);
  }
}

// Whatever is in the way was put there by set-up, and wins.
void HomeLinks::add(const HomeLink& link) {
  base::Path place = kHomeDir;
  for (const base::Path& name : base::Path(link.name).parent_path()) {
    place /= name;
    if (::mkdir(place.c_str(), 0755) == 0) made_.push_back(place);
  }
  place /= base::Path(link.name).filename();
  base::Path target = link.target;
  if (link.copy) {
    target = base::Path("/run") / place.filename();
    std::filesystem::copy(link.target, target, std::filesystem::copy_options::recursive);
  }
  if (::symlink(target.c_str(), place.c_str()) == 0) made_.push_back(place);
}

}  // namespace bulkhead::zones
