// `list`, `status`, `logs`, `explain-halt` and `stop`: runs as they are now.

#include <fcntl.h>

#include <array>

#include <fmt/format.h>

#include "base/json.h"
#include "clone/source.h"
#include "policy/units.h"
#include "runner/cli/commands.h"
#include "runner/cli/race_command.h"
#include "runner/cli/run_choice.h"
#include "runner/cli/run_text.h"
#include "runner/record/controller.h"
#include "runner/record/run_index.h"
#include "runner/review/halt_advice.h"

namespace bulkhead::runner {
namespace {

std::string list_row(const ListedRun& run, std::string_view state, std::size_t id_width, bool with_source) {
  const std::string_view started = run.started;
  return fmt::format("{:<{}}  {} {}  {:<27} {:>5}  {:>8}{}\n", run.id, id_width, started.substr(0, 10),
                     started.substr(11, 5), state, run.iteration, policy::format_usd(run.usd),
                     with_source ? "  " + run.source : "");
}

std::string list_table(const std::vector<ListedRun>& runs, bool with_source) {
  if (runs.empty()) return "No runs yet.\n";
  std::size_t id_width = 3;
  for (const ListedRun& run : runs) id_width = std::max(id_width, run.id.size());
  std::string table = fmt::format("{:<{}}  {:<16}  {:<27} {:>5}  {:>8}{}\n", "RUN", id_width, "STARTED (UTC)",
                                  "STATE", "ITER", "SPEND", with_source ? "  REPOSITORY" : "");
  for (const ListedRun& run : runs) {
    if (run.halt_reason.empty()) {
      const RunStatus now = status_of(run_dir_for(run.id));
      table += list_row(ListedRun::of(now), now.word(), id_width, with_source);
    } else {
      table += list_row(run, run.halt_reason, id_width, with_source);
    }
  }
  return base::printable(table);
}

// Passes on whole lines, so that no character or escape sequence is judged in halves.
class ConsoleReader {
 public:
  explicit ConsoleReader(base::Path path) : path_(std::move(path)) {}

  std::string more(bool last) {
    if (!file_) file_.reset(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 65536> buffer;
    const auto count =
        file_
            ? base::checked("read the log", [&] { return ::read(file_.get(), buffer.data(), buffer.size()); })
            : 0;
    drained_ = count == 0;
    pending_.append(buffer.data(), count);
    const std::size_t whole = (last && drained_) || pending_.size() > 2 * buffer.size()
                                  ? pending_.size()
                                  : pending_.rfind('\n') + 1;
    std::string text = base::printable(std::string_view(pending_).substr(0, whole));
    pending_.erase(0, whole);
    return text;
  }

  bool drained() const { return drained_; }

 private:
  base::Path path_;
  base::Fd file_;
  std::string pending_;
  bool drained_ = false;
};

}  // namespace

int list_command(Invocation& call) {
  bool all = false;
  add_workdir_flag(call);
  call.flag("--all", all, "Those of every repository");
  call.examples("  bulkhead list\n  bulkhead list --all --json\n");
  call.parse();

  const base::Path source = all ? base::Path() : clone::find_top(std::filesystem::current_path());
  const std::vector<ListedRun> runs = list_runs(source);
  if (call.json()) {
    base::Json& summaries = call.result()["runs"] = base::Json::array();
    const base::Path folder = runs_dir();
    for (const ListedRun& run : runs) summaries.push_back(status_of({folder / run.id}).to_json());
  } else {
    call.print(list_table(runs, source.empty()));
  }
  return 0;
}

int status_command(Invocation& call) {
  std::string id;
  add_run_argument(call, id);
  call.examples("  bulkhead status\n  bulkhead status fix-parser --json\n");
  call.parse();
  if (id.empty()) id = latest_id();
  if (const auto race = choose_race(id)) {
    show_race(call, *race);
  } else {
    show_status(call, choose_run(id));
  }
  return 0;
}

int logs_command(Invocation& call) {
  std::string id;
  bool follow = false;
  add_run_argument(call, id);
  call.flag("-f,--follow", follow, "Keep printing until the run halts");
  call.examples("  bulkhead logs --follow\n");
  call.parse();

  const RunDir run = choose_run(id);
  base::Fd controller = follow ? open_controller(run) : base::Fd();
  ConsoleReader reader(run.console());
  std::string whole;
  for (;;) {
    const std::string text = reader.more(!controller);
    if (!call.print(text)) return 0;
    if (call.json()) whole += text;
    if (!reader.drained()) continue;
    if (!controller) break;
    if (base::readable(controller.get(), 100)) controller.reset();
  }
  if (follow) tell("Run " + run.id() + ": " + std::string(status_of(run).word()));
  call.result() = {{"run_id", run.id()}, {"log", whole}};
  return 0;
}

int explain_halt_command(Invocation& call) {
  std::string id;
  add_run_argument(call, id);
  call.examples("  bulkhead explain-halt\n");
  call.parse();

  const RunStatus run = status_of(choose_run(id));
  const HaltAdvice advice = advise_on_halt(run);
  call.result() = {{"run_id", run.run_id},    {"halt_reason", run.to_json()["halt_reason"]},
                   {"message", run.message},  {"progress", run.result.value("progress", base::Json())},
                   {"advice", advice.action}, {"explanation", advice.explanation}};
  const std::string halt = run.halt_reason ? fmt::format("{}: {}\n\n", run.word(), run.message) : "";
  call.print(base::printable(halt + advice.explanation + "\n"));
  return 0;
}

int stop_command(Invocation& call) {
  std::string id;
  add_run_argument(call, id);
  call.examples("  bulkhead stop\n  bulkhead stop fix-parser\n");
  call.parse();

  if (const auto race = choose_race(id); race && (!id.empty() || race->live())) {
    stop_race(*race);
    show_race(call, *race);
    return 0;
  }
  const RunDir run = choose_run(id);
  if (id.empty() && !RunLock::holder(run))
    throw policy::UsageError("the latest run, " + run.id() +
                             ", is not running; name another from `bulkhead list`");
  end_controller(run, SIGTERM, std::chrono::minutes(1));
  show_status(call, run);
  return 0;
}

}  // namespace bulkhead::runner
