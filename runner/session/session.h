#pragma once

#include <functional>
#include <optional>
#include <string>

#include "clone/source.h"
#include "runner/engine/engine.h"

namespace bulkhead::runner {

// How whoever started a session follows it. Any member may be empty.
struct SessionHooks {
  std::function<void(const RunDir&)> recorded;  // from now on the run can be resumed
  EventVisitor event;
  Uplink::Watcher gateway;
  Asker ask;
};

struct NewRun {
  std::string id;  // empty: a new one
  policy::RunSettings settings;
  std::optional<clone::Source> source;              // nothing: an empty tree
  std::function<void(clone::Repository&)> prepare;  // may import a bundle, whose base becomes the baseline
  std::string origin;  // the URL that the source was cloned from, for a fleet's run
  std::optional<records::Part> part;
  std::optional<RunDir> copy_of;  // a run whose commits and held-out tests it starts with, not the source's
};

struct Resumption {
  RunDir run;
  std::function<void(policy::RunSettings&)> amend;  // raises caps
  std::string note;
};

// What a run asks of its runtime. Throws policy::Halt if its agent is not installed.
zones::RuntimeOptions runtime_options(const policy::RunSettings& settings, const base::Path& source);

// A session drives a run until it halts, and signs the receipt; status_of then has the result.
// These throw only when the session could not begin, or its end could not be recorded. A new run that
// could not begin leaves nothing behind.
RunDir start_run(const NewRun& plan, const Driver& driver, const SessionHooks& hooks);
void resume_run(const Resumption& plan, const Driver& driver, const SessionHooks& hooks);

// Records a run and drives nothing: resume_run begins it.
RunDir record_run(const NewRun& plan);

// Finds all that would stop a session before anything is written or spent.
std::unique_ptr<zones::Runtime> prepare_host(const policy::RunSettings& settings, const RunDir& run,
                                             const base::Path& source);

}  // namespace bulkhead::runner
