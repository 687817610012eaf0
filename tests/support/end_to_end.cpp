#include "tests/support/end_to_end.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <fstream>
#include <random>
#include <sstream>
#include <thread>

namespace bulkhead::test {
namespace {

const Files kSampleRepository{
    {"calc.sh", "add() { echo $(($1 - $2)); }\n"},
    {"tests/calc_test.sh", R"sh(. ./calc.sh
status=0
expect() { if [ "$2" = "$3" ]; then echo "ok - $1"; else echo "not ok - $1"; status=1; fi; }
echo 1..2
expect adds "$(add 2 3)" 5
expect adds_zero "$(add 2 0)" 2
exit $status
)sh"},
    {".gitignore", "*.local\n"},
};

// Unlike a pipe, it never fills while nobody reads.
base::Fd capture_file() {
  return base::Fd(base::checked("memfd_create", [] { return ::memfd_create("output", MFD_CLOEXEC); }));
}

std::string captured_text(const base::Fd& file) {
  return base::read_file(base::name_of(file.get()));
}

[[noreturn]] void fail_with(const std::string& expectation, const Outcome& outcome) {
  throw std::runtime_error("expected " + expectation + ", but got " + testing::PrintToString(outcome));
}

}  // namespace

std::string bulkhead_program() {
  return base::env("BULKHEAD_TEST_PROGRAM").value_or(BULKHEAD_PROGRAM);
}

base::Json Outcome::json() const {
  auto value = base::parse_json(out);
  if (!value) fail_with("one JSON value", *this);
  return std::move(*value);
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "exit " << outcome.status << "\nstdout: " << outcome.out << "\nstderr: " << outcome.err;
}

Started::Started(base::Command command) : out_(capture_file()), err_(capture_file()) {
  command.out = out_.get();
  command.err = err_.get();
  child_ = base::Child(command);
}

Outcome Started::wait() {
  const bool ended = base::readable(child_.pidfd(), 60'000);
  if (!ended) child_.signal(SIGKILL);
  Outcome outcome{child_.wait(), captured_text(out_), captured_text(err_)};
  if (!ended) fail_with("an end within a minute", outcome);
  return outcome;
}

EndToEnd::EndToEnd()
    : env{{"PATH", "/usr/bin:/bin"}, {"LANG", "C.UTF-8"}, {"HOME", home}, {"BULKHEAD_STATE_DIR", state}} {
  base::make_private_dirs(home);
  base::make_private_dirs(repo);
  git({"init", "--quiet", "--template=", "--initial-branch=main"});
  commit(kSampleRepository);
}

Started EndToEnd::start(const base::Strings& arguments) const {
  return Started({.argv = joined({bulkhead_program()}, arguments), .env = env, .cwd = cwd});
}

Outcome EndToEnd::loop(const std::string& agent, const std::string& check, const base::Strings& flags) const {
  return bulkhead(joined({"run", "--json", "--exec", agent, "--check", check}, flags));
}

std::string EndToEnd::git(const base::Strings& arguments) const {
  const auto argv = joined({"git", "-c", "user.name=Test", "-c", "user.email=test@example.test"}, arguments);
  const auto done = base::run({.argv = argv, .env = env, .cwd = repo});
  if (done.status != 0)
    fail_with(base::shell_command(argv) + " to succeed", {done.status, done.out, done.err});
  return done.out;
}

void EndToEnd::write(const Files& files) const {
  for (const auto& [name, text] : files) {
    create_directories((repo / name).parent_path());
    base::write_file(repo / name, text, 0644);
  }
}

void EndToEnd::commit(const Files& files) const {
  write(files);
  git({"add", "--all"});
  git({"commit", "--quiet", "--message=Change"});
}

std::string EndToEnd::result_file(const base::Json& run, const std::string& name) {
  const std::string branch = "result-" + std::to_string(++branches_);
  const Outcome promoted = bulkhead({"promote", run.at("run_id"), "--force", "--to", branch});
  if (promoted.status != 0) fail_with("promote to succeed", promoted);
  return git({"show", branch + ":" + name});
}

base::Strings EndToEnd::stored(const std::string& text) const {
  base::Strings holders;
  for (const auto& folder : {state, home}) {
    for (const auto& [name, content] : files_beneath(folder)) {
      if (content.find(text) != std::string::npos) holders.push_back(folder / name);
    }
  }
  return holders;
}

base::Json halted(const Outcome& outcome, int status, const std::string& reason) {
  base::Json object = outcome.json();
  if (outcome.status != status || object["halt_reason"] != reason) {
    fail_with("exit " + std::to_string(status) + " with " + reason, outcome);
  }
  return object;
}

base::Json succeeded(const Outcome& outcome) {
  return halted(outcome, 0, "success_condition_met");
}

std::vector<base::Json> json_lines(const base::Path& file) {
  const std::string text = base::read_file_if_present(file).value_or("");
  std::vector<base::Json> records;
  for (const auto line : base::lines(text)) records.push_back(base::parse_json(line).value());
  return records;
}

std::vector<base::Json> proxy_log(const base::Json& run, const std::string& decision) {
  auto records = json_lines(base::Path(run.at("run_dir").get<std::string>()) / "proxy.jsonl");
  std::erase_if(records, [&](const base::Json& record) { return record.value("decision", "") != decision; });
  return records;
}

Files files_beneath(const base::Path& folder) {
  Files files;
  if (!exists(folder)) return files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (is_regular_file(entry.symlink_status())) {
      files[entry.path().lexically_relative(folder)] = base::read_file(entry.path());
    }
  }
  return files;
}

base::Strings joined(base::Strings first, const base::Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

std::string unique_seconds() {
  return "120." + std::to_string(std::random_device()());
}

int count_processes(const base::Strings& argv) {
  const std::string wanted = base::join(argv, std::string(1, '\0')) + '\0';
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    // A stream, since a process may end at any moment and that is no error.
    std::ostringstream command_line;
    command_line << std::ifstream(entry.path() / "cmdline").rdbuf();
    if (command_line.str() == wanted) ++count;
  }
  return count;
}

std::vector<pid_t> children_named(pid_t parent, const std::string& name) {
  std::vector<pid_t> found;
  const std::string self = std::to_string(parent);
  const std::string list =
      base::read_file_if_present("/proc/" + self + "/task/" + self + "/children").value_or("");
  for (const auto word : base::split(base::trim(list), ' ')) {
    try {
      // The kernel keeps 15 characters of a name.
      if (base::trim(base::read_file("/proc/" + std::string(word) + "/comm")) == name.substr(0, 15)) {
        found.push_back(base::parse_number<pid_t>(word).value());
      }
    } catch (const std::system_error&) {
      continue;
    }
  }
  return found;
}

}  // namespace bulkhead::test
