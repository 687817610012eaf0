#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

// "calc" for "unittests src/lib.rs (target/debug/deps/calc-c6626fb655a8d231)".
std::string_view cargo_binary(std::string_view text) {
  text.remove_prefix(text.rfind('/') + 1);
  return text.substr(0, text.rfind('-'));
}

// A documentation test is named with its line, which moves with every edit above it.
std::string_view cargo_identity(std::string_view name) {
  return before(before(name, " (line "), " - should panic");
}

class CargoReader final : public Reader {
 public:
  explicit CargoReader(RunCollector runs) : Reader(runs), targets_(std::move(runs)) {}

  void read(const Line& line) override {
    in_list_ = in_list_ && line.indent == 4;
    if (in_list_) {
      runs_.fail(cargo_identity(line.text));
    } else if (const auto target = match(line.whole, "     Running {} ({})")) {
      // Unit tests are in the product's own files.
      if (!(*target)[0].starts_with("unittests")) targets_.note_file((*target)[0]);
      add_binary(cargo_binary((*target)[1]));
    } else if (const auto crate = match(line.whole, "   Doc-tests {}")) {
      add_binary((*crate)[0]);
    } else if (match_counted(line.whole, "running {} test{}")) {
      runs_.begin(line.number);
    } else if (match(line.whole, "test result: {}. {} passed; {} failed;{}")) {
      const auto failed = figure_before(line.whole, "failed");
      // Cargo does not start the remaining binaries.
      if (failed > 0) runs_.count_is_a_floor();
      runs_.finish_after_banner(line.number, {figure_before(line.whole, "passed"), failed});
    } else if (const auto result = match(line.whole, "test {} ... {}"); result && runs_.covered()) {
      // Anyone's script may say "running 3 tests", but not this as well.
      runs_.announce(line.number);
      if ((*result)[1] == "ok") runs_.pass(cargo_identity((*result)[0]), line.number);
    } else if (line.whole == "failures:") {
      in_list_ = true;
    }
  }

 private:
  void add_binary(std::string_view name) {
    constexpr std::size_t kBinaryLimit = 100;
    if (targets_.afford(Ration::guesses, name)) binaries_.emplace_back(clipped(name, kBinaryLimit));
  }

  void end() override {
    if (!binaries_.empty()) targets_.finish_as_supplement(std::move(binaries_));
  }

  // Cargo names each binary on standard error, and the binary prints its results on standard output.
  RunCollector targets_;
  base::Strings binaries_;
  bool in_list_ = false;  // of the tests that failed
};

}  // namespace

std::unique_ptr<Reader> make_cargo_reader(RunCollector runs) {
  return std::make_unique<CargoReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
