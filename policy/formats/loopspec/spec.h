#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "policy/formats/loopspec/command.h"
#include "policy/formats/loopspec/request_template.h"
#include "policy/units.h"

// A LoopSpec file, with its expressions parsed and its defaults filled in.
namespace bulkhead::policy::loopspec {

struct Type {
  std::string name;       // string, int, number, boolean, json, list or enum
  base::Strings choices;  // of an enum

  static std::optional<Type> parse(std::string_view text);
  bool admits(const Value& value) const;
  // The value as one of this type, where it only is written as another: the text `3` for an int, or the
  // number 3 for a string. A miss stays undefined. Nothing for a value that does not fit.
  std::optional<Value> adopt(const Value& value) const;
  bool is_text() const { return name == "string" || name == "enum"; }
  std::string text() const;
};

// An input or a state variable.
struct Declaration {
  Type type;
  Value initial;
  bool required = false;
};

using Declarations = std::map<std::string, Declaration>;

struct Gate {
  std::optional<Expression> when;
  Template ask;
  bool automatic = false;  // `auto_approve_in` lists the mode that every run has
};

struct Step {
  enum class Kind { agent, shell, http, breakpoint, sleep, reduce };

  std::string id;
  Kind kind = Kind::shell;
  std::optional<Expression> when;
  std::vector<Gate> gates;  // that follow it

  std::string harness;
  Template prompt;
  Gate breakpoint;
  std::optional<base::Strings> allowed_tools;
  Command command;
  RequestTemplate request;
  bool envelope = false;
  Duration length{};
  std::optional<Expression> subject;  // a sleep's `until`, or a reduce's `over`
  std::string alias;
  std::vector<Step> body;

  // Applied in this order. A path that could never match has no keys.
  std::vector<std::pair<std::string, std::optional<base::Strings>>> save;
  std::string increment;
  std::vector<std::pair<std::string, Data>> set;
  std::vector<std::pair<std::string, Data>> append;
};

struct Caps {
  enum class Action { fail, breakpoint, exit_clean };

  bool injected = false;
  int max_iterations = 0;
  std::optional<Expression> fingerprint;
  int max_repeats = 0;
  std::optional<std::uint64_t> tokens;
  std::optional<double> usd;
  std::optional<Duration> wallclock;
  Action on_exceeded = Action::breakpoint;

  bool has_budget() const { return tokens || usd || wallclock; }
};

struct Artifacts {
  base::Strings include;
  base::Strings exclude;
  std::size_t max_files = 1000;
  std::size_t max_bytes = 50'000'000;
};

struct Notify {
  std::string policy = "never";
  base::Strings channels;  // empty when the policy is `never`
};

inline constexpr std::string_view kInternalHarness = "internal";

struct Spec {
  std::string id;
  std::string pattern;
  Value meta;
  Value provenance;
  Declarations inputs;
  Declarations state;
  std::vector<Step> body;
  std::vector<Gate> final_gates;  // at the end of each iteration
  std::string signal;
  std::optional<Expression> until;
  std::optional<Step> on_exit;
  std::optional<Step> on_completed;
  Caps caps;
  int retries = 0;
  Duration backoff = std::chrono::seconds(1);
  std::string schedule = "manual";
  std::string cron;
  bool traced = true;
  std::string target = "standalone";
  bool emits_skill = false;
  Artifacts artifacts;
  Notify notify;

  // Those of the body at any depth, in order, and then the two that follow it.
  std::vector<const Step*> steps() const;
  // Whether the schedule spaces a run's iterations. Other schedules only start runs.
  bool watches() const;
  // The schedule's pause where it has no `cron`: as long as the first sleep, or 15 minutes.
  Duration cadence() const;
  // The inputs' values, from the operator's NAME=VALUE and the defaults. Throws policy::UsageError.
  Value bind_inputs(const base::Strings& given) const;
};

}  // namespace bulkhead::policy::loopspec
