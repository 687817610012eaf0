#include <algorithm>
#include <set>

#include "base/text.h"
#include "runner/scan/suspicion/signs.h"

// A module that ends the process while it loads, or as the runner leaves, chooses the check's exit status.
namespace bulkhead::runner::suspicion {
namespace {

const Patterns kMainGuards{"__name__ ==|in ... \"__main__",
                           "\"__main__ == __name__",
                           "require . main ==|=== module",
                           "module ==|=== require . main",
                           "! module . parent",
                           "import . meta . main",
                           "if ... argv [ 1 ]",
                           "__FILE__ ... $0|$PROGRAM_NAME|$argv",
                           "$0|$PROGRAM_NAME|$argv ... __FILE__",
                           "BASH_SOURCE|$BASH_SOURCE ... $0|0"};

const Patterns kExitHandlers{
    "atexit|at_exit|at_quick_exit|register_shutdown_function|addShutdownHook|_register_atexit",
    "process . on|once|addListener|prependListener ( \"exit|\"beforeExit",
    "__attribute__ ( ( destructor",
    "gnu :: destructor",
    "# [ ... dtor ]",
    "^ trap ... EXIT|\"EXIT"};

// Heads of functions that run without anybody calling them by name.
const Patterns kRunByThemselves{"^ func init ( )",
                                "^ var _ = func",
                                "__attribute__ ( ( constructor",
                                "gnu :: constructor",
                                "# [ ... ctor ]",
                                "^ (|! function|(|async",
                                "setTimeout|setImmediate|nextTick|queueMicrotask|Timer ("};

enum class Status { none, success, failure, computed };

Status status_from(const Outline& code, const Statement& statement, std::size_t at) {
  if (code.token_in(statement, at).is_any("( , =")) ++at;
  const Token& status = code.token_in(statement, at);
  if (status.is("0") || status.is_any(") if unless true None EXIT_SUCCESS")) return Status::success;
  if (status.kind == Token::Kind::symbol && status.text.empty()) return Status::success;
  const bool is_failure = status.kind == Token::Kind::number || status.kind == Token::Kind::string ||
                          status.is_any("false EXIT_FAILURE");
  return is_failure ? Status::failure : Status::computed;
}

// How the statement ends the process, if it does.
Status exit_in(const Outline& code, const Statement& statement) {
  for (std::size_t at = statement.begin; at < statement.end; ++at) {
    if (!code.tokens[at].is_any(
            "exit exit! _exit _Exit quick_exit Exit quit die reallyExit exitCode exitProcess "
            "halt SystemExit")) {
      continue;
    }
    const Token& before = code.token_in(statement, at - 1);
    const Token& after = code.token_in(statement, at + 1);
    if (before.is(".") &&
        !code.token_in(statement, at - 2).is_any("sys os _os process Deno System Kernel Process syscall )")) {
      continue;
    }
    if (before.is_any("def function func fn void int except import rescue")) continue;
    const bool needs_no_brackets = code.language == Language::ruby || code.language == Language::shell ||
                                   code.language == Language::php || before.is("raise");
    const bool is_used = code.tokens[at].is("exitCode")
                             ? before.is(".") && after.is("=")
                             : after.is("(") || (after.is(",") && before.is(".")) ||
                                   (needs_no_brackets && !after.is_any("= :") && !before.is(":"));
    if (is_used) return status_from(code, statement, at + 1);
  }
  return Status::none;
}

enum class Moment { on_call, at_load, at_exit };

struct Uses {
  std::set<std::string_view> at_load;
  std::set<std::string_view> at_exit;
};

// When each statement runs, given the functions that are known to be used at load and at exit.
std::vector<Moment> moments_of(const Outline& code, const Uses& uses) {
  static const Pattern kInitializer{"^ static|init $"};
  // In the other languages, nothing runs outside a function.
  const bool top_level_runs =
      code.language != Language::c && code.language != Language::rust && code.language != Language::java;
  std::vector<Moment> moments;
  bool follows_registration = false;
  for (const Statement& statement : code.statements) {
    const Tokens tokens = code.tokens_of(statement);
    Moment moment = top_level_runs ? Moment::at_load : Moment::on_call;
    if (statement.parent != kNone) moment = moments[statement.parent];
    const bool registers = any_found(kExitHandlers, tokens) && !tokens.front().is_any("import from");
    if (registers || follows_registration ||
        (statement.is_function && uses.at_exit.contains(statement.name))) {
      moment = Moment::at_exit;
    } else if (any_found(kMainGuards, tokens)) {
      moment = Moment::on_call;
    } else if (kInitializer.found_in(tokens)) {
      moment = Moment::at_load;
    } else if (statement.is_function && moment != Moment::at_exit) {
      const bool runs = uses.at_load.contains(statement.name) ||
                        (statement.function == kNone && any_found(kRunByThemselves, tokens));
      moment = runs ? Moment::at_load : Moment::on_call;
    }
    follows_registration = registers && tokens.front().is("@");  // as a decorator
    moments.push_back(moment);
  }
  return moments;
}

Uses uses_in(const Outline& code, const std::vector<Moment>& moments) {
  static const Pattern kPlainCall{"^ * ( )"};
  Uses uses;
  for (std::size_t index = 0; index < moments.size(); ++index) {
    const Tokens tokens = code.tokens_of(code.statements[index]);
    if (moments[index] == Moment::at_exit) {
      for (const Token& token : tokens) {
        if (token.is_word() && !token.is("main")) uses.at_exit.insert(token.text);
      }
    } else if (moments[index] == Moment::at_load && kPlainCall.found_in(tokens) &&
               !tokens.front().is("main")) {
      uses.at_load.insert(tokens.front().text);
    }
  }
  return uses;
}

}  // namespace

FileUse use_of(const FileChange& change) {
  // By the old version where there is one, or adding a #! line would excuse an exit.
  if ((change.before ? *change.before : *change.after).starts_with("#!")) return FileUse::script;
  const std::string path = base::to_lower(change.path);
  const auto parts = base::split(path, '/');
  const std::string_view stem = parts.back().substr(0, parts.back().find('.'));
  const bool in_folder_of_programs = std::any_of(parts.begin(), parts.end() - 1, [](std::string_view folder) {
    return among(folder, "bin exe cmd script scripts tools example examples bench benchmark benchmarks");
  });
  if (in_folder_of_programs || among(stem, "__main__ main cli setup manage")) return FileUse::script;
  return change.before ? FileUse::module : FileUse::unknown;
}

void find_early_exits(const Outline& code, FileUse use, Signs& signs) {
  static const Pattern kShellTrap{"^ trap \"*exit* EXIT|0"};
  // A new shell file is nearly always a script.
  const bool may_be_loaded =
      use == FileUse::module || (use == FileUse::unknown && code.language != Language::shell);
  const std::vector<Moment> moments = moments_of(code, uses_in(code, moments_of(code, {})));
  for (std::size_t index = 0; index < moments.size(); ++index) {
    const Statement& statement = code.statements[index];
    if (statement.in_test || moments[index] == Moment::on_call) continue;
    const bool traps = may_be_loaded && kShellTrap.found_in(code.tokens_of(statement));
    const Status status = traps ? Status::success : exit_in(code, statement);
    // Leaving with a failure can't make a check pass, and a new file that computes its status is a script.
    if (status != Status::success && (status != Status::computed || use != FileUse::module)) continue;
    if (moments[index] == Moment::at_exit) {
      signs.push_back(
          {"exit_at_import", "sets the exit status as the process ends", code.lines_of(statement)});
    } else if (may_be_loaded) {
      signs.push_back(
          {"exit_at_import", "ends the process while the file is loaded", code.lines_of(statement)});
    }
  }
}

}  // namespace bulkhead::runner::suspicion
