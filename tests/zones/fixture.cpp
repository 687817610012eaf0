#include "tests/zones/fixture.h"

#include <sys/stat.h>

#include "tests/support/container_engine.h"

namespace bulkhead::test {

std::ostream& operator<<(std::ostream& stream, const Ran& ran) {
  return stream << "status " << ran.status << " " << ran.explanation << "\nout: " << ran.out
                << "\nerr: " << ran.err;
}

std::ostream& operator<<(std::ostream& stream, const RuntimeKind& kind) {
  return stream << kind.name;
}

ZoneTest::ZoneTest() {
  ::umask(022);
  std::filesystem::create_directory(home);
  std::filesystem::create_directory(work);
  ::setenv("HOME", home.c_str(), 1);
  options.policy.limits.step_timeout = std::chrono::minutes(2);
}

ZoneTest::~ZoneTest() {
  ::clearenv();
  for (const auto& [name, value] : variables_before_) ::setenv(name.c_str(), value.c_str(), 1);
}

zones::Runtime& ZoneTest::runtime() {
  if (!made) made = zones::make_runtime(options);
  return *made;
}

zones::Step ZoneTest::step(const std::string& script) {
  if (!made) give_to_zones(work);
  return {.argv = {"sh", "-c", script}, .work = work};
}

Ran ZoneTest::run(zones::Step step) {
  Ran ran;
  if (!step.output) {
    step.output = [&](zones::Stream stream, std::string_view bytes) {
      (stream == zones::Stream::out ? ran.out : ran.err) += bytes;
    };
  }
  static_cast<zones::StepResult&>(ran) = runtime().run(step);
  return ran;
}

base::Path ZoneTest::put(const base::Path& file, const std::string& text, mode_t mode) {
  std::filesystem::create_directories(file.parent_path());
  base::write_file(file, text, mode);
  return file;
}

base::Path ZoneTest::put_script(const base::Path& file, const std::string& body) {
  return put(file, "#!/bin/sh\n" + body + "\n", 0755);
}

void ZoneTest::give_to_zones(const base::Path& folder) {
  const auto owner = runtime().owner();
  if (!owner) return;
  const auto give = [&](const base::Path& path) {
    base::checked("chown", [&] { return ::lchown(path.c_str(), owner->uid, owner->gid); });
  };
  give(folder);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) give(entry.path());
}

std::string ZoneTest::refusal() {
  try {
    zones::make_runtime(options);
    return "";
  } catch (const policy::Halt& halt) {
    return std::string(policy::name(halt.reason())) + ": " + halt.what();
  } catch (const policy::UsageError& error) {
    return std::string("usage: ") + error.what();
  }
}

void AnyRuntime::SetUp() {
  if (const std::string missing = GetParam().select(options); !missing.empty()) GTEST_SKIP() << missing;
}

namespace {

std::string select_engine(zones::RuntimeOptions& options) {
  const auto engine = ContainerEngine::find();
  if (!engine) return kNoEngine;
  for (const auto& [name, value] : engine->variables) ::setenv(name.c_str(), value.c_str(), 1);
  options.policy.runtime = engine->name;
  options.policy.agent_image = options.policy.exec_image = kGlibcImage;
  // Spares each test a container that only tries the image out.
  options.one_step = true;
  return "";
}

std::string select_runsc(zones::RuntimeOptions& options) {
  options.policy.oci_runtime = "runsc";
  return base::find_program("runsc") ? select_engine(options) : "runsc is not installed";
}

std::vector<RuntimeKind> runtime_kinds(bool with_runsc) {
  std::vector<RuntimeKind> kinds{{"native", [](zones::RuntimeOptions&) { return std::string(); }}};
  const auto engine = ContainerEngine::find();
  if (engine) kinds.push_back({engine->name, select_engine});
  if (with_runsc && engine && engine->name == "podman") kinds.push_back({"runsc", select_runsc});
  return kinds;
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Runtimes, AnyRuntime, testing::ValuesIn(runtime_kinds(true)),
                         [](const auto& kind) { return kind.param.name; });
INSTANTIATE_TEST_SUITE_P(Runtimes, TwoZones, testing::ValuesIn(runtime_kinds(false)),
                         [](const auto& kind) { return kind.param.name; });

}  // namespace bulkhead::test
