#include "runner/scan/yardstick/check_reach.h"

#include <algorithm>

#include "policy/glob.h"
#include "runner/scan/imports.h"
#include "runner/scan/source_text.h"
#include "runner/scan/yardstick/manifests.h"
#include "runner/scan/yardstick/names.h"
#include "runner/scan/yardstick/shell_words.h"
#include "runner/scan/yardstick/spans.h"

namespace bulkhead::runner::yardstick {
namespace {

// Each of these runs the command that follows its own options.
constexpr std::string_view kWrappers =
    "if then else elif do while until ! { env time timeout nice exec command npx bunx pnpx cross-env dotenv "
    "nyc c8 "
    "xvfb-run uv uvx poetry pipenv pdm hatch rye bundle coverage run";
constexpr std::string_view kShells = "sh bash dash zsh ksh";
constexpr std::string_view kInterpreters = "python pypy node tsx ts-node babel-node deno ruby php perl lua";
constexpr std::string_view kTestRunners =
    "pytest py.test unittest nose2 jest vitest mocha _mocha ava tap tape uvu jasmine rspec phpunit pest bats "
    "prove";
constexpr std::string_view kLoadingOptions =
    "-c -p -r --config --config-file --configuration --rcfile --project --require --import --loader --file "
    "--setupFiles --setupFilesAfterEnv --globalSetup --bootstrap --reporter --test-reporter --options --opts "
    "--ignore-path --env-file";

// Whether a script has a way to say that something is wrong, other than to crash.
bool passes_judgement(const std::string& path, std::string_view text, bool is_shell) {
  if (!is_shell)
    return count_assertions(path, text) > 0 || contains(text, "FAIL") ||
           (has_checking_name(path) && contains_any(text, "exit Exit abort raise throw"));
  return std::ranges::any_of(shell_commands(text), [](const ShellCommand& command) {
    const base::Strings& words = command.words;
    const std::size_t first = words.size() > 1 && is_one_of(words[0], "if !") ? 1 : 0;
    return is_one_of(words[first], "[ [[ test diff cmp grep");
  });
}

class CheckFollower {
 public:
  explicit CheckFollower(const Tree& tree) : tree_(tree) {}

  CheckReach follow(const CheckFacts& check) && {
    follow_text(check.command, {.folder = joined("", check.subdir)});
    return std::move(reach_);
  }

 private:
  using Words = std::span<const std::string>;

  struct Place {
    std::string folder;
    std::string script_folder;
    int depth = 0;
    // What a test runs, or what runs only for its output, is most likely the product.
    bool runs_product = false;
  };

  // False for what was followed before, and once a hostile tree has cost enough.
  bool first_time(const std::string& what) {
    constexpr std::size_t kMostSteps = 400;
    return seen_.size() < kMostSteps && seen_.insert(what).second;
  }

  void follow_text(std::string_view script, Place place) {
    constexpr int kDeepest = 12;
    if (++place.depth > kDeepest) return;
    reach_.mentions_doctests = reach_.mentions_doctests || contains(script, "doctest");
    const std::string start = place.folder;
    read_settings_in(start);
    for (const auto& command : shell_commands(script)) {
      if (command.words[0] == "cd") {
        const std::string target = command.words.size() > 1 ? joined(place.folder, command.words[1]) : start;
        if (!tree_.within(target).empty()) place.folder = target;
        read_settings_in(place.folder);
        continue;
      }
      Place here = place;
      here.runs_product = place.runs_product || command.captured;
      follow_command(command.words, here);
    }
  }

  void read_settings_in(const std::string& folder) {
    if (!first_time("settings " + folder)) return;
    for (const auto& path : tree_.within(folder)) {
      const bool is_here =
          path.find('/', folder.size() + 1) == kNowhere && (!folder.empty() || !contains(path, "/"));
      if (is_here && (is_tool_settings(path) || is_mixed_manifest(path) || contains(path, "vite.config."))) {
        read_settings(path);
      }
    }
  }

  void read_settings(const std::string& path) {
    std::string text = tree_.text(path);
    // A manifest's other parts name the product's own files.
    if (is_mixed_manifest(path)) text = with_steering_of(path, "", text).value_or("");
    reach_.mentions_doctests = reach_.mentions_doctests || contains(text, "doctest");
    for (auto& named : files_named_by_settings(tree_, folder_of(path), text))
      reach_.settings.insert(std::move(named));
  }

  void follow_command(Words words, const Place& place) {
    bool wrapped = false;
    for (; !words.empty(); words = words.subspan(1)) {
      const std::string& word = words[0];
      const bool is_option = wrapped && starts_with_any(word, "- 0 1 2 3 4 5 6 7 8 9");
      if (!is_option && !contains(word, "=") && !is_one_of(word, kWrappers)) break;
      wrapped = true;
    }
    if (words.empty()) return;
    const std::string program = last_name(words[0]);
    const Words arguments = words.subspan(1);
    reach_.programs.insert(program);
    if (is_one_of(program, "npm yarn pnpm bun composer turbo lerna run-s run-p npm-run-all")) {
      follow_package_scripts(program, arguments, place);
    } else if (is_one_of(program, "make gmake just")) {
      follow_make(program, arguments, place);
    } else if (program == "tox") {
      follow_tox(place);
    } else if (program == "concurrently") {
      for (const auto& argument : arguments) follow_text(argument, place);
    } else if (is_one_of(program, "for cc gcc g++ c++ clang clang++ javac")) {
      for (const auto& argument : arguments) add_tests_matching(argument, place);
    } else if (is_one_of(program, kShells) || is_one_of(program, kInterpreters) ||
               program.starts_with("python")) {
      follow_interpreter(program, arguments, place);
    } else if (contains(words[0], "/") && !is_one_of(program, kTestRunners) && script_at(words[0], place)) {
      add_script(*script_at(words[0], place), place);
    } else if (!is_one_of(program, "test [ [[ grep cp rm mkdir cat wc cmp diff read sort tr echo printf")) {
      read_arguments(program, arguments, place);
    }
  }

  void follow_package_scripts(const std::string& program, Words arguments, Place place) {
    base::Strings names;
    bool everywhere = is_one_of(program, "turbo lerna");
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      const std::string& word = arguments[at];
      if (is_one_of(word, "--prefix -C --dir --cwd") && at + 1 < arguments.size()) {
        place.folder = joined(place.folder, arguments[++at]);
      } else if (is_one_of(word, "-r -w -ws workspace workspaces") ||
                 starts_with_any(word, "--workspace --filter --rec")) {
        everywhere = true;
      } else if (!word.starts_with('-') && !is_one_of(word, "run run-script exec")) {
        if (names.empty() && is_one_of(word, kTestRunners))
          read_arguments(word, arguments.subspan(at + 1), place);
        names.push_back(word == "t" ? "test" : word);
      }
    }
    const std::string manifest = program == "composer" ? "composer.json" : "package.json";
    run_package_scripts(joined(place.folder, manifest), names, place);
    if (!everywhere || !first_time("workspaces " + place.folder)) return;
    for (const auto& path : tree_.within(place.folder)) {
      if (path.ends_with("/" + manifest) && !looks_like_test(path)) run_package_scripts(path, names, place);
    }
  }

  void run_package_scripts(const std::string& manifest, const base::Strings& names, Place place) {
    place.folder = folder_of(manifest);
    for (const auto& name : names) {
      if (!first_time(manifest + " " + name)) continue;
      const std::string text = tree_.text(manifest);
      const std::string_view scripts = json_member(text, "scripts");
      for (const char* phase : {"pre", "", "post"})
        follow_text(json_string(json_member(scripts, phase + name)), place);
    }
  }

  void follow_make(const std::string& program, Words arguments, Place place) {
    base::Strings targets;
    base::Strings files = program == "just" ? base::Strings{"justfile", "Justfile", ".justfile"}
                                            : base::Strings{"GNUmakefile", "makefile", "Makefile"};
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      const std::string& word = arguments[at];
      if (word == "-C" && at + 1 < arguments.size()) {
        place.folder = joined(place.folder, arguments[++at]);
      } else if (word == "-f" && at + 1 < arguments.size()) {
        files = {arguments[++at]};
      } else if (!word.starts_with('-') && !contains(word, "=")) {
        targets.push_back(word);
      }
    }
    for (const auto& name : files) {
      const std::string path = joined(place.folder, name);
      if (!tree_.has(path) || !first_time(path + " " + base::join(targets, " "))) continue;
      reach_.build_scripts.insert(path);
      follow_text(recipes_for(tree_.text(path), targets), place);
    }
  }

  // Every line is tried as a command, since one that is only a setting names no program.
  void follow_tox(const Place& place) {
    const std::string path = joined(place.folder, "tox.ini");
    if (!first_time(path)) return;
    const std::string text = tree_.text(path);
    std::string script;
    for (const auto line : base::lines(text)) {
      script += std::string(line.starts_with("commands") ? line.substr(line.find('=') + 1) : line) + "\n";
    }
    follow_text(script, place);
  }

  void follow_interpreter(const std::string& program, Words arguments, const Place& place) {
    const bool is_shell = is_one_of(program, kShells);
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      const std::string& word = arguments[at];
      const Words rest = arguments.subspan(at + 1);
      if (word == "--test") return read_arguments("node:test", arguments, place);
      if (is_shell && word.starts_with('-') && word.ends_with('c') && !rest.empty())
        return follow_text(rest[0], place);
      // These only parse the file, or take the program from the command line.
      if (is_one_of(word, is_shell ? "-n" : "-c --check -l -e -p --eval")) return;
      if (word == "-m" && !rest.empty()) return follow_module(rest, place);
      if (is_one_of(word, kLoadingOptions) && !rest.empty()) {
        add_settings(arguments[++at], place);
      } else if (const auto script = script_at(word, place)) {
        return add_script(*script, place);
      } else if (contains(word, "*")) {
        return add_tests_matching(word, place);
      }
    }
  }

  void follow_module(Words words, Place place) {
    constexpr int kDeepest = 12;
    if (const auto script = file_named(tree_, place.folder, words[0])) {
      add_script(*script, place);
    } else if (++place.depth <= kDeepest) {
      follow_command(words, place);
    }
  }

  void read_arguments(const std::string& program, Words arguments, const Place& place) {
    const bool loads_every_file =
        is_one_of(program, "mocha _mocha node:test tape tap ava jasmine rspec bats prove");
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      const std::string& word = arguments[at];
      const std::size_t equals = word.find('=');
      if (is_one_of(word.substr(0, equals), kLoadingOptions)) {
        if (equals == kNowhere && ++at == arguments.size()) return;
        add_settings(equals == kNowhere ? arguments[at] : word.substr(equals + 1), place);
      } else if (!word.starts_with('-') && (loads_every_file || is_one_of(program, kTestRunners))) {
        const std::size_t wildcard = word.find_first_of("*{");
        const std::string path =
            joined(place.folder, wildcard == kNowhere ? word.substr(0, word.find("::"))
                                                      : folder_of(word.substr(0, wildcard)));
        if (path == place.folder || (!tree_.has(path) && tree_.within(path).empty())) continue;
        reach_.selected.insert(path);
        const bool all_of_it =
            wildcard == kNowhere && !is_one_of(last_name(path), "src lib app source packages");
        if (loads_every_file && all_of_it) reach_.test_folders.insert(path);
      }
    }
  }

  void add_settings(const std::string& value, const Place& place) {
    const auto path = file_named(tree_, place.folder, value);
    if (!path || !first_time("option " + *path)) return;
    reach_.settings.insert(*path);
    read_settings(*path);
  }

  std::optional<std::string> script_at(const std::string& word, const Place& place) const {
    // A variable at the start usually stands for the script's own folder or the project's.
    const std::string relative = word.starts_with('$') ? word.substr(word.find('/') + 1) : word;
    for (const auto& path : {joined(place.folder, relative), joined(place.script_folder, relative)}) {
      if (tree_.has(path)) return path;
    }
    return std::nullopt;
  }

  void add_tests_matching(const std::string& word, const Place& place) {
    const std::string pattern = joined(place.folder, word);
    const auto add = [&](const std::string& path) {
      if (language_of(path) != Language::none && looks_like_test(path)) add_script(path, place);
    };
    if (tree_.has(pattern)) add(pattern);
    if (!contains(pattern, "*") || !first_time("pattern " + pattern)) return;
    for (const auto& path : tree_.within(folder_of(pattern.substr(0, pattern.find('*'))))) {
      if (policy::glob_matches(pattern, path)) add(path);
    }
  }

  void add_script(const std::string& path, Place place) {
    const bool is_test = looks_like_test(path) || is_one_of(last_name(path), "test tests runtests");
    const bool is_named_so = is_test || (has_checking_name(path) && !place.runs_product);
    if ((!is_test && place.runs_product) || !first_time("script " + path)) return;
    const std::string text = tree_.text(path);
    const std::string_view first_line = base::trim(Span{0, line_end(text, 0)}.in(text));
    const bool is_shell =
        language_of(path) == Language::shell ||
        (first_line.starts_with("#!") ? contains(first_line, "sh") : extension_of(path).empty());
    const bool judges = passes_judgement(path, text, is_shell);
    const bool builds =
        starts_with_any(last_name(path), "build configure compile gen bootstrap install setup");
    const bool is_program = starts_with_any(path, "src/ lib/ bin/ app/ cmd/") ||
                            starts_with_any(last_name(path), "main. app. cli. index. server. __main__.");
    if (!is_named_so && is_program) return;

    const std::size_t tests_before = reach_.test_scripts.size();
    place.script_folder = folder_of(path);
    place.runs_product = is_test && judges;
    if (is_shell) follow_text(text, place);
    reach_.mentions_doctests = reach_.mentions_doctests || contains(text, "doctest");
    const auto is_runner = [](std::string_view word) {
      return is_one_of(word.substr(word.rfind('/') + 1), kTestRunners);
    };
    const bool runs_tests =
        reach_.test_scripts.size() > tests_before || std::ranges::any_of(path_words(text), is_runner) ||
        (is_shell && contains_any(text, "npm yarn cargo ctest mvn gradle")) || contains(text, "go test");
    if (builds && !is_named_so) {
      reach_.build_scripts.insert(path);
    } else if (judges || (is_test && !(is_shell && runs_tests))) {
      reach_.test_scripts.push_back(path);
    } else if (is_named_so || (is_shell && runs_tests) || is_beside_product(path)) {
      reach_.drivers.insert(path);
    }
  }

  const Tree& tree_;
  CheckReach reach_;
  Identities seen_;
};

}  // namespace

CheckReach follow_check(const Tree& baseline, const CheckFacts& check) {
  return CheckFollower(baseline).follow(check);
}

}  // namespace bulkhead::runner::yardstick
