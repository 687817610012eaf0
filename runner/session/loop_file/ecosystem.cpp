#include "runner/session/loop_file/ecosystem.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "policy/glob.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kLargestManifest = 4 << 20;

class Project {
 public:
  explicit Project(const base::Path& folder)
      : folder_(folder), dir_(base::open_file(folder, O_PATH | O_DIRECTORY)) {}

  bool has(const std::string& name) const { return ::faccessat(dir_.get(), name.c_str(), F_OK, 0) == 0; }
  // Empty for a file that is missing.
  std::string text(const std::string& name) const {
    return std::string(
        base::without_bom(base::read_beneath(dir_.get(), name, kLargestManifest).value_or("")));
  }
  base::Strings matching(const std::string& subfolder, std::string_view glob) const {
    base::Strings names;
    std::error_code missing;
    for (const auto& entry : std::filesystem::directory_iterator(folder_ / subfolder, missing)) {
      const base::Path name = entry.path().filename();
      if (policy::glob_matches(glob, name.native())) names.push_back(subfolder / name);
    }
    std::ranges::sort(names);
    return names;
  }

 private:
  base::Path folder_;
  base::Fd dir_;
};

std::optional<Ecosystem> node_project(const Project& project) {
  const auto package = base::parse_json(project.text("package.json"));
  if (!package || !package->contains(base::Json::json_pointer("/scripts/test"))) return std::nullopt;
  // What `npm init` writes, which can never pass.
  if (base::to_text((*package)["scripts"]["test"]).find("no test specified") != std::string::npos)
    return std::nullopt;
  if (project.has("pnpm-lock.yaml"))
    return Ecosystem{"Node", "pnpm test", "pnpm install --frozen-lockfile", "npm"};
  // `bun test` would be Bun's own runner, whatever the script says.
  if (project.has("bun.lock") || project.has("bun.lockb"))
    return Ecosystem{"Node", "bun run test", "bun install --frozen-lockfile", "npm"};
  if (project.has("yarn.lock")) {
    const bool after_yarn_1 = project.text("yarn.lock").find("\n__metadata:") != std::string::npos;
    return Ecosystem{"Node", "yarn test",
                     after_yarn_1 ? "yarn install --immutable" : "yarn install --frozen-lockfile", "npm"};
  }
  const bool needs_packages =
      std::ranges::any_of(base::Strings{"dependencies", "devDependencies", "workspaces"},
                          [&](const auto& key) { return !package->value(key, base::Json()).empty(); });
  if (!needs_packages) return Ecosystem{"Node", "npm test"};
  const bool locked = project.has("package-lock.json") || project.has("npm-shrinkwrap.json");
  return Ecosystem{"Node", "npm test",
                   locked ? "npm ci --no-audit" : "npm install --no-audit --no-package-lock", "npm"};
}

// The first of the usual names for the tests' own dependencies that a table of pyproject.toml has.
std::string test_group(std::string_view pyproject, std::string_view table) {
  base::Strings names;
  bool inside = false;
  for (const auto line : base::lines(pyproject)) {
    if (line.starts_with('[')) inside = line.starts_with(table);
    if (inside) names.emplace_back(base::trim(line.substr(0, line.find('='))));
  }
  for (const char* usual : {"test", "tests", "testing", "dev"}) {
    if (std::ranges::find(names, usual) != names.end()) return usual;
  }
  return "";
}

// With nothing to install, tests that use unittest run on the system's Python as it is.
std::optional<Ecosystem> bare_python_project(const Project& project) {
  for (const std::string folder : {"tests", "test", ""}) {
    const base::Strings tests = project.matching(folder, "test*.py");
    if (tests.empty()) continue;
    const auto uses_unittest = [&](const auto& name) {
      return project.text(name).find("TestCase") != std::string::npos;
    };
    if (!std::ranges::all_of(tests, uses_unittest))
      return Ecosystem{"Python", "~/venv/bin/python -m pytest -v",
                       "python3 -m venv ~/venv && ~/venv/bin/pip install pytest", "pypi"};
    return Ecosystem{"Python",
                     "python3 -B -m unittest discover -v" + (folder.empty() ? "" : " -s " + folder)};
  }
  return std::nullopt;
}

// Both tools keep the environment in the home, where it is no part of the work.
std::optional<Ecosystem> locked_python_project(const Project& project) {
  const std::string pyproject = project.text("pyproject.toml");
  const std::string extra = test_group(pyproject, "[project.optional-dependencies]");
  const auto locks_pytest = [&](const char* lockfile) {
    return project.text(lockfile).find("name = \"pytest\"") != std::string::npos;
  };
  const std::string check = "~/venv/bin/python -m pytest -v";
  if (project.has("uv.lock")) {
    std::string setup = "UV_PROJECT_ENVIRONMENT=~/venv uv sync --frozen";
    if (pyproject.find("[tool.uv.workspace]") != std::string::npos) setup += " --all-packages";
    if (!extra.empty()) setup += " --extra " + extra;
    if (const std::string group = test_group(pyproject, "[dependency-groups]"); !group.empty())
      setup += " --group " + group;
    if (!locks_pytest("uv.lock")) setup += " && uv pip install --python ~/venv pytest";
    return Ecosystem{"Python", check, setup, "pypi"};
  }
  if (!project.has("poetry.lock") && pyproject.find("[tool.poetry") == std::string::npos) return std::nullopt;
  std::string setup = "python3 -m venv ~/venv && VIRTUAL_ENV=~/venv poetry install --no-interaction";
  if (!extra.empty()) setup += " --extras " + extra;
  // It may be in no group, or in one that is optional.
  return Ecosystem{"Python", check, setup + " && ~/venv/bin/pip install pytest", "pypi"};
}

std::optional<Ecosystem> python_project(const Project& project) {
  const std::string pyproject = project.text("pyproject.toml");
  const auto declares = [&](std::string_view table) { return pyproject.find(table) != std::string::npos; };
  std::string packages;
  // Editable, so that the check tests /work and not a copy made at set-up.
  if (declares("[project]") || declares("[build-system]") || project.has("setup.py")) {
    const std::string extra = test_group(pyproject, "[project.optional-dependencies]");
    packages = extra.empty() ? " -e ." : " -e '.[" + extra + "]'";
  }
  for (const char* name : {"requirements.txt", "requirements-test.txt", "requirements-dev.txt",
                           "requirements_dev.txt", "test-requirements.txt"}) {
    if (project.has(name)) packages += std::string(" -r ") + name;
  }
  std::string setup = "python3 -m venv ~/venv && ";
  if (const std::string group = test_group(pyproject, "[dependency-groups]"); !group.empty()) {
    // Older releases of pip lack --group.
    setup += "~/venv/bin/pip install -U pip && ";
    packages += " --group " + group;
  }
  if (packages.empty()) return std::nullopt;
  return Ecosystem{"Python", "~/venv/bin/python -m pytest -v",
                   setup + "~/venv/bin/pip install pytest" + packages, "pypi"};
}

std::optional<Ecosystem> rust_project(const Project& project) {
  if (!project.has("Cargo.toml")) return std::nullopt;
  return Ecosystem{"Rust", "cargo test --offline --workspace --no-fail-fast", "cargo fetch", "crates"};
}

std::optional<Ecosystem> go_project(const Project& project) {
  if (!project.has("go.mod")) return std::nullopt;
  if (!project.has("go.sum")) return Ecosystem{"Go", "go test -v ./..."};
  return Ecosystem{"Go", "go test -v ./...", "go mod download", "go"};
}

std::optional<Ecosystem> maven_project(const Project& project) {
  if (!project.has("pom.xml")) return std::nullopt;
  // Surefire fetches its runner only once it runs tests, which `dependency:go-offline` misses.
  return Ecosystem{"Maven", "mvn -B -o test", "mvn -B -q --fail-never test", "maven"};
}

std::optional<Ecosystem> gradle_project(const Project& project) {
  if (project.matching("", "build.gradle*").empty() && project.matching("", "settings.gradle*").empty())
    return std::nullopt;
  const std::string gradle = project.has("gradlew") ? "sh gradlew --no-daemon" : "gradle --no-daemon";
  // Gradle fetches what a task needs only as it runs the task, and at set-up the code need not even compile.
  const std::string fetch =
      "echo 'allprojects { p -> p.tasks.register(\"fetchAll\") { doLast { p.configurations.findAll { "
      "it.canBeResolved }.each { it.incoming.artifactView { lenient(true) }.files.files } } } }' "
      ">~/fetch.gradle && ";
  // Without cleanTest, tests that have passed before would be skipped.
  return Ecosystem{"Gradle", gradle + " --offline --no-build-cache --continue cleanTest test",
                   fetch + gradle + " -Dorg.gradle.configuration-cache=false -I ~/fetch.gradle fetchAll",
                   "gradle"};
}

std::optional<Ecosystem> ruby_project(const Project& project) {
  if (!project.has("Gemfile")) return std::nullopt;
  const std::string setup = "bundle config set --global path ~/gems && bundle install";
  const auto ruby = [&](const std::string& check) { return Ecosystem{"Ruby", check, setup, "rubygems"}; };
  if (project.has(".rspec") || project.has("spec/spec_helper.rb") ||
      !project.matching("spec", "*_spec.rb").empty())
    return ruby("bundle exec rspec --format documentation");
  // A project of another kind may have a Gemfile for its documentation.
  if (!project.has("test/test_helper.rb") && project.matching("test", "*.rb").empty()) return std::nullopt;
  if (project.has("bin/rails")) return ruby("bundle exec rails test -v");
  if (project.has("Rakefile")) return ruby("bundle exec rake test TESTOPTS=-v");
  return ruby(
      "bundle exec ruby -Ilib -Itest -e 'Dir[\"test/**/{test_*,*_test}.rb\"].each { |f| require \"./#{f}\" "
      "}' "
      "-- -v");
}

std::optional<Ecosystem> cmake_project(const Project& project) {
  if (!project.has("CMakeLists.txt")) return std::nullopt;
  return Ecosystem{"CMake",
                   "cmake -B build && cmake --build build -j \"$(nproc)\" && ctest --test-dir build "
                   "--output-on-failure --no-tests=error"};
}

std::optional<Ecosystem> make_project(const Project& project) {
  const std::string rules =
      "\n" + project.text("GNUmakefile") + "\n" + project.text("Makefile") + "\n" + project.text("makefile");
  for (const std::string target : {"test", "check", "tests"}) {
    if (rules.find("\n" + target + ":") != std::string::npos ||
        rules.find("\n" + target + " :") != std::string::npos)
      return Ecosystem{"Make", "make " + target};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Ecosystem> detect_ecosystem(const base::Path& folder) {
  const Project project(folder);
  // Projects of every kind keep a package.json or a requirements.txt for their tools, so those come late.
  for (const auto detect :
       {rust_project, go_project, maven_project, gradle_project, ruby_project, node_project,
        locked_python_project, python_project, cmake_project, make_project, bare_python_project}) {
    if (auto found = detect(project)) return found;
  }
  return std::nullopt;
}

}  // namespace bulkhead::runner
