#pragma once

#include "zones/native/launcher/identity.h"
#include "zones/native/protocol.h"

namespace bulkhead::zones {

// The mounts of one zone, on top of its copy of the prepared root.
class ZoneFiles {
 public:
  // Mounts all that does not depend on the step.
  ZoneFiles(const RootPlan& plan, Identity& identity);

  // Adds the step's own folders, which it finds in `host_namespace`.
  void mount_step(const StepPlan& step, int host_namespace);
  // In the zone of an agent's commands: copies of the mounts at StepPlan::shared.
  static std::vector<base::Fd> share(const StepPlan& step);
  // In the agent's: covers its shells with the stub, and attaches those copies.
  void mount_for_agent(const StepPlan& step, const std::vector<base::Fd>& shared) const;
  // Whether what the zone writes in /work will belong to the operator on the host.
  bool writes_as_operator() const { return writes_as_operator_; }
  int proc() const { return proc_.get(); }
  int scratch() const { return scratch_.get(); }

 private:
  struct HostTrees {
    base::Fd work;
    base::Fd home;
    std::vector<base::Fd> support;
    std::vector<base::Fd> covers;
  };

  void mount_scratch(const RootPlan& plan);
  void make_own_folder(const std::string& name, mode_t mode) const;
  HostTrees fetch(const StepPlan& step, int host_namespace);
  void make_writable(int tree, const std::string& path);
  void mount_disposable_home(int content) const;

  Identity& identity_;
  base::Fd root_;
  base::Fd proc_;
  base::Fd scratch_;
  base::Fd own_namespace_;
  bool writes_as_operator_ = false;
};

}  // namespace bulkhead::zones
