#pragma once

#include <memory>
#include <ostream>
#include <string>

#include <gmock/gmock.h>

#include "policy/halt.h"
#include "zones/runtime.h"

namespace bulkhead::test {

// A step's result with all that it printed.
struct Ran : zones::StepResult {
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const Ran& ran);

// Gives each test a home, a work tree and a runtime, which is made from `options` when first needed.
class ZoneTest : public testing::Test {
 protected:
  ZoneTest();
  ~ZoneTest() override;

  zones::Runtime& runtime();
  // A shell script in the work tree.
  zones::Step step(const std::string& script);
  Ran run(zones::Step step);
  Ran shell(const std::string& script) { return run(step(script)); }
  Ran python(const std::string& code) { return shell("python3 -c " + base::shell_quote(code)); }

  // Creates the file and its folders, readable by all.
  static base::Path put(const base::Path& file, const std::string& text, mode_t mode = 0644);
  static base::Path put_script(const base::Path& file, const std::string& body);
  // Hands a folder to the zones' user, as a run does its clone.
  void give_to_zones(const base::Path& folder);
  // The reason and message for which no runtime can be made from `options`; empty if one can.
  std::string refusal();

  base::TempDir temp{"/var/tmp"};
  base::Path home = temp.path() / "home";
  base::Path work = temp.path() / "work";
  zones::RuntimeOptions options;
  std::unique_ptr<zones::Runtime> made;

 private:
  base::Environment variables_before_ = base::own_environment();
};

// One kind of runtime that must keep every promise of zones/runtime.h.
struct RuntimeKind {
  std::string name;
  // Selects it. Returns why this host can't run it, or nothing.
  std::string (*select)(zones::RuntimeOptions& options);
};
std::ostream& operator<<(std::ostream& stream, const RuntimeKind& kind);

// The suite that runs once for each RuntimeKind in fixture.cpp.
class AnyRuntime : public ZoneTest, public testing::WithParamInterface<RuntimeKind> {
 protected:
  void SetUp() override;
  bool on_gvisor() const { return options.policy.oci_runtime == "runsc"; }
};

// For those that can give an agent's commands a zone of their own.
class TwoZones : public AnyRuntime {};

}  // namespace bulkhead::test
