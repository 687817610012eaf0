// What ten times the size costs: of a repository, of its ignored files, of a journal and of the state folder.

#include <fmt/format.h>

#include "clone/removal.h"
#include "clone/trash.h"
#include "runner/record/journal.h"
#include "tests/bench/bench.h"

namespace bulkhead::test {
namespace {

const std::string kChangeOneFile = "echo $BULKHEAD_ITERATION >changed";

class Growth : public Bench {
 protected:
  ~Growth() override {
    finish_removal();
    clone::remove_the_bulk(temp.path());
  }

  // A run whose check stays red.
  Cost red_run(const std::string& id, int iterations, const base::Strings& flags = {}) const {
    const Cost cost =
        cost_of(joined({"run", "--json", "--run-id", id, "--exec", kChangeOneFile, "--check", "false",
                        "--no-progress-k", "100000", "--max-iterations", std::to_string(iterations)},
                       flags));
    EXPECT_EQ(halted(cost.outcome, 12, "max_iterations_reached")["iteration"], iterations);
    expect_result(id, iterations);
    return cost;
  }

  void expect_result(const std::string& id, int iterations) const {
    EXPECT_THAT(bulkhead({"diff", id}).out,
                testing::EndsWith(fmt::format("@@ -0,0 +1 @@\n+{}\n", iterations)));
    EXPECT_THAT(bulkhead({"diff", id, "--stat"}).out, testing::HasSubstr(" 1 file changed"));
    EXPECT_EQ(bulkhead({"verify", id}).status, 0);
  }

  // By the journal, and without the first, which pays for what is done only once.
  std::string one_more_iteration(const std::string& id) const {
    std::vector<std::chrono::system_clock::time_point> starts;
    runner::read_journal(state / "runs" / id / "events.jsonl", [&](const runner::Event& event) {
      if (event.as<runner::records::Iteration>() != nullptr)
        starts.push_back(base::parse_timestamp(event.time).value());
    });
    const std::chrono::duration<double> all = starts.back() - starts.at(1);
    return time_text(all.count() / static_cast<double>(starts.size() - 2));
  }

  // A run leaves its trees to a detached program, which must not be timed as part of what comes next.
  double finish_removal() const {
    return seconds([&] { clone::empty_trash(state / "cache"); });
  }

  void compare_with_clone(const std::string& what, int files) const {
    int runs = 0;
    std::vector<double> removals;
    const auto red = [&] {
      const double taken = red_run(fmt::format("red{}-{}", files, ++runs), 1).seconds;
      removals.push_back(finish_removal());
      return taken;
    };
    const auto green = [&] {
      const Cost cost = cost_of({"run", "--json", "--exec", kChangeOneFile, "--check", "test -e changed"});
      succeeded(cost.outcome);
      finish_removal();
      return cost.seconds;
    };
    const auto clone = [&] {
      return seconds([&] { shell("git clone -q --no-local . ../copy; rm -rf ../copy"); });
    };
    const Contender peer{"git clone --no-local and rm -rf", clone};
    compare(what + ", red", 3, {{"bulkhead", red}, peer});
    figure(what + ", removal after its end", time_text(quantile(removals, 0.5)));
    compare(what + ", green and confirmed", 3, {{"bulkhead", green}, peer});
  }

  void measure(const std::string& what, const base::Strings& arguments) const {
    const Cost cost = cost_of(arguments);
    EXPECT_EQ(cost.outcome.status, 0) << cost.outcome;
    figure(what, cost.text());
  }

  std::string quick(const std::string& arguments) const {
    return time_text(each(base::shell_quote(bulkhead_program()) + " " + arguments + " >/dev/null", 50));
  }
};

TEST_F(Growth, Repository) {
  constexpr int kIterations = 30;
  for (const int files : {10'000, 100'000}) {
    clone::remove_the_bulk(repo);
    generate_repository(files, 1, 2);
    const auto of = [&](std::string_view what) { return fmt::format("{} files, {}", files, what); };
    const std::string id = fmt::format("later{}", files);
    figure(of("a first run of one iteration"), red_run(fmt::format("first{}", files), 1).text());
    finish_removal();
    compare_with_clone(of("a later run of one iteration"), files);
    figure(of(fmt::format("a later run of {}", kIterations)), red_run(id, kIterations).text());
    figure(of("one more iteration"), one_more_iteration(id));
    finish_removal();
    measure(of("diff"), {"diff", id});
    measure(of("promote"), {"promote", id, "--force", "--to", "result"});
    EXPECT_EQ(git({"show", "result:changed"}), fmt::format("{}\n", kIterations));

    figure(of("git add and commit"), time_text(each("echo $n >changed; git add -A; git -c gc.auto=0 -c "
                                                    "user.name=A -c user.email=a@example.test commit -qm x",
                                                    5)));
  }
}

TEST_F(Growth, IgnoredFiles) {
  constexpr int kIterations = 100;
  commit({{".gitignore", "node_modules/\n"}});
  red_run("none", kIterations);
  figure("no node_modules, one more iteration", one_more_iteration("none"));
  for (const int files : {10'000, 100'000}) {
    const std::string install = fmt::format(
        "seq -f node_modules/%g {0} | xargs mkdir -p; for d in $(seq {0}); do for f in $(seq 100); do "
        ": >node_modules/$d/$f.js; done; done",
        files / 100);
    const std::string id = fmt::format("set-up{}", files);
    red_run(id, kIterations, {"--setup", install});
    figure(fmt::format("{} files from set-up, one more iteration", files), one_more_iteration(id));
    shell(install);
    figure(fmt::format("{} files in the source, a run with --dirty include", files),
           red_run(fmt::format("source{}", files), 1, {"--dirty", "include"}).text());
  }
}

TEST_F(Growth, Journal) {
  for (const int iterations : {1'000, 10'000}) {
    const auto of = [&](std::string_view what) { return fmt::format("{} iterations, {}", iterations, what); };
    const std::string id = std::to_string(iterations);
    figure(of("the run"), red_run(id, iterations).text());
    const Cost resumed =
        cost_of({"resume", "--json", id, "--max-iterations", std::to_string(iterations + 1)});
    halted(resumed.outcome, 12, "max_iterations_reached");
    expect_result(id, iterations + 1);
    figure(of("resume"), resumed.text());
    for (const char* command : {"verify", "report", "logs"}) measure(of(command), {command, id});
    measure(of("report --html"), {"report", id, "--html", temp.path() / "report.html"});
    figure(of("status"), quick("status " + id));
    figure(of("list"), quick("list"));
  }
}

// The runs are copies of one's summary, which is all that these commands read.
TEST_F(Growth, StateFolder) {
  succeeded(loop(kFix, kCheck, {"--run-id", "run0"}));
  base::Json summary = runner::load_json(state / "runs/run0/summary.json");
  int runs = 1;
  for (const int wanted : {100, 1'000}) {
    for (; runs < wanted; ++runs) {
      const runner::RunDir copy{state / "runs" / fmt::format("run{}", runs)};
      summary["run_id"] = copy.id();
      base::make_private_dirs(copy.path);
      runner::store_json(copy.summary(), summary);
    }
    const Cost first = cost_of({"list"});
    EXPECT_EQ(std::ssize(base::lines(first.outcome.out)), runs + 1);
    EXPECT_EQ(bulkhead({"list"}).out, first.outcome.out);
    figure(fmt::format("{} runs, the first list", runs), time_text(first.seconds));
    figure(fmt::format("{} runs, list", runs), quick("list"));
    figure(fmt::format("{} runs, status of the latest", runs), quick("status"));
  }
}

}  // namespace
}  // namespace bulkhead::test
