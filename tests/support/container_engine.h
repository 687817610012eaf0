#pragma once

#include <optional>
#include <string>

#include "base/system.h"

namespace bulkhead::test {

inline const std::string kGlibcImage = "localhost/bulkhead-test-glibc";
inline const std::string kMuslImage = "localhost/bulkhead-test-musl";
inline const std::string kNoEngine = "tests/containers.sh runs this, with a container engine";

// The engine that tests/containers.sh has given those images.
struct ContainerEngine {
  std::string name;
  base::Environment variables;  // with which its client finds them

  static std::optional<ContainerEngine> find() {
    const base::Path client = base::env("BULKHEAD_TEST_ENGINE").value_or("");
    if (client.empty()) return std::nullopt;
    const base::Path home = base::env("BULKHEAD_TEST_ENGINE_HOME").value_or("");
    ContainerEngine engine{client.filename(),
                           {{"PATH", client.parent_path().string() + ":/usr/bin:/bin:/usr/sbin"},
                            {"XDG_CONFIG_HOME", home / ".config"},
                            {"XDG_DATA_HOME", home / ".local/share"},
                            {"XDG_RUNTIME_DIR", home / "run"}}};
    if (const auto host = base::env("BULKHEAD_TEST_DOCKER_HOST")) engine.variables["DOCKER_HOST"] = *host;
    return engine;
  }
};

}  // namespace bulkhead::test
