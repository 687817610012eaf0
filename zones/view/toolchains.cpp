#include "zones/view/toolchains.h"

#include <algorithm>

namespace bulkhead::zones {
namespace {

using base::Path;

constexpr std::array kSystemPath{"/usr/local/bin", "/usr/bin", "/bin"};

// Version managers whose shims call into the rest of their folder, and the variable that names it.
struct Manager {
  std::string_view folder;
  const char* variable;
};
constexpr std::array kManagers{
    Manager{".pyenv", "PYENV_ROOT"},  Manager{".rbenv", "RBENV_ROOT"}, Manager{".nodenv", "NODENV_ROOT"},
    Manager{".goenv", "GOENV_ROOT"},  Manager{".jenv", "JENV_ROOT"},   Manager{".asdf", "ASDF_DATA_DIR"},
    Manager{"mise", "MISE_DATA_DIR"}, Manager{".volta", "VOLTA_HOME"}, Manager{".elan", "ELAN_HOME"}};

// One of these beside `bin` marks a folder that is an installation and nothing else: a virtual environment,
// conda, a JDK, Go, Maven, Homebrew, GHCup.
constexpr std::array kInstallationMarks{"pyvenv.cfg", "conda-meta", "release", "pkg/tool",
                                        "boot",       "Cellar",     "ghc"};
// Of any other prefix, such as a project with a `bin` folder, only these are shown.
constexpr std::array kPrefixParts{"lib", "lib64", "libexec", "include", "share"};

// Each names an installation, which is shown even if PATH doesn't lead to it.
constexpr std::array kHomeVariables{"JAVA_HOME", "GOROOT",      "MAVEN_HOME",
                                    "M2_HOME",   "GRADLE_HOME", "DOTNET_ROOT"};
// Passed on when what they name is shown.
constexpr std::array kPathVariables{"CONDA_PREFIX", "VIRTUAL_ENV", "CUDA_HOME", "ASDF_DIR", "GEM_HOME"};
// Each lists folders of installed libraries.
constexpr std::array kLibraryVariables{"PERL5LIB", "R_LIBS_USER", "NODE_PATH"};
constexpr std::array kVersionVariables{"PYENV_VERSION", "RBENV_VERSION", "NODENV_VERSION", "GOENV_VERSION",
                                       "RUSTUP_TOOLCHAIN"};

bool present(const Path& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

// Empty for what is no readable folder.
std::vector<Path> listing(const Path& folder) {
  std::error_code unreadable;
  return {std::filesystem::directory_iterator(folder, unreadable), {}};
}

base::Strings folders_in(const char* variable) {
  const auto list = base::env(variable);
  if (!list) return {};
  const auto folders = base::split(*list, ':');
  return {folders.begin(), folders.end()};
}

// A package needs its siblings, so this is the outermost such folder.
std::optional<Path> node_modules_around(const std::string& path) {
  constexpr std::string_view kPart = "/node_modules/";
  const auto at = path.find(kPart);
  return at == std::string::npos ? std::nullopt : std::optional<Path>(path.substr(0, at + kPart.size() - 1));
}

class ToolchainFinder {
 public:
  ToolchainFinder(HostPaths& paths, std::string work_path)
      : paths_(paths), work_path_(std::move(work_path)) {}

  // Whether zones can now run the programs in this folder.
  bool add_folder(const Path& folder) {
    const auto real = paths_.reach(folder);
    if (!real) return in_work(folder);
    if (!visited_.insert(*real).second) return paths_.shows(*real);
    if (!paths_.shows(*real)) add_surroundings(*real);
    note_installations(Path(*real).parent_path());
    if (!paths_.show_toolchain(*real)) return false;
    // The distribution's own folders are large, and lead nowhere else.
    if (*real != "/usr/bin" && *real != "/usr/sbin") {
      add_linked_programs(*real);
      if (present(Path(*real) / "rustup")) add_rustup();
    }
    return true;
  }

  void add_program(const Path& program) {
    const auto real = paths_.reach(program);
    std::error_code unreadable;
    if (!real || paths_.shows(*real) || ::access(real->c_str(), X_OK) != 0 ||
        !std::filesystem::is_regular_file(*real, unreadable)) {
      return;
    }
    const Path folder = Path(*real).parent_path();
    if (const auto packages = node_modules_around(*real)) {
      paths_.show_toolchain(*packages);
    } else if (folder.filename() == "bin") {
      add_folder(folder);
    } else if (within(folder.native(), "/opt") && folder != "/opt") {
      paths_.show_toolchain(folder);
    }
    paths_.show_toolchain(*real);
  }

  // Libraries that were installed for the user alone. No folder on PATH need lead to them.
  void add_user_libraries() {
    const Path home = base::env("HOME").value_or("");
    base::Strings gems = folders_in("GEM_PATH");
    std::ranges::copy(folders_in("GEM_HOME"), std::back_inserter(gems));
    const Path data = base::env("XDG_DATA_HOME").value_or(home / ".local/share");
    for (const Path& shelf : {home / ".gem/ruby", data / "gem/ruby"})
      std::ranges::copy(listing(shelf), std::back_inserter(gems));
    std::erase_if(gems, [](const Path& folder) { return !present(folder / "specifications"); });
    // The empty entry at the end stands for Ruby's own folders.
    if (const std::string shown = show_all(gems); !shown.empty()) variables_["GEM_PATH"] = shown + ":";
    for (const char* name : kLibraryVariables) {
      if (const std::string shown = show_all(folders_in(name)); !shown.empty()) variables_[name] = shown;
    }
    for (const Path& version : listing(home / ".local/lib")) {
      if (version.filename().native().starts_with("python") && paths_.show_toolchain(version))
        variables_["PYTHONUSERBASE"] = home / ".local";
    }
  }

  void pass_variables() {
    for (const char* name : kHomeVariables) {
      const auto value = base::env(name);
      if (!value || !paths_.show_toolchain(*value)) continue;
      variables_[name] = *value;
      if (const auto real = real_path(*value)) paths_.note_prefix(*real);
    }
    for (const char* name : kPathVariables) {
      const auto value = base::env(name);
      if (value && (in_work(*value) || paths_.shows(paths_.reach(*value).value_or(""))))
        variables_[name] = *value;
    }
    for (const char* name : kVersionVariables) {
      if (const auto value = base::env(name)) variables_[name] = *value;
    }
  }

  base::Environment& variables() { return variables_; }

 private:
  bool in_work(const Path& path) const {
    return !work_path_.empty() && path.is_absolute() && within(real_path(path).value_or(""), work_path_);
  }

  // Those of the folders that zones may see, as a search path.
  std::string show_all(base::Strings folders) {
    std::erase_if(folders,
                  [&](const auto& folder) { return !in_work(folder) && !paths_.show_toolchain(folder); });
    return base::join(folders, ":");
  }

  // Each version or environment that a manager keeps is a prefix, with settings of its own.
  void note_installations(const Path& prefix) {
    paths_.note_prefix(prefix);
    if (!paths_.shows(prefix) || !surveyed_.insert(prefix).second) return;
    for (const char* shelf : {"versions", "envs"}) {
      for (const Path& inner : listing(prefix / shelf)) paths_.note_prefix(inner);
    }
    for (const Path& tool : listing(prefix / "installs")) {
      for (const Path& inner : listing(tool)) paths_.note_prefix(inner);
    }
  }

  void add_surroundings(const Path& folder) {
    const Path prefix = folder.parent_path();
    const Path name = folder.filename();
    if (const auto packages = node_modules_around(folder)) {
      paths_.show_toolchain(*packages);
    } else if (name == "bin" || name == "sbin" || name == "shims" || name == "condabin") {
      if (!add_manager(prefix)) add_prefix(prefix);
    }
  }

  bool add_manager(const Path& root) {
    const auto manager = std::ranges::find_if(kManagers, [&](const Manager& known) {
      return root.filename() == known.folder ||
             real_path(base::env(known.variable).value_or("")) == root.native();
    });
    if (manager == kManagers.end() || !paths_.show_toolchain(root)) return false;
    variables_[manager->variable] = root;
    return true;
  }

  void add_prefix(const Path& prefix) {
    if (paths_.secrets().is_home(prefix)) return;
    if (prefix.filename() == ".local") return add_user_base(prefix);
    const bool installation =
        (within(prefix.native(), "/opt") && prefix != "/opt") ||
        std::ranges::any_of(kInstallationMarks, [&](auto mark) { return present(prefix / mark); });
    if (installation && paths_.show_toolchain(prefix)) return;
    for (const char* part : kPrefixParts) paths_.show_toolchain(prefix / part);
  }

  // Its `share` is every desktop program's private data. Links in `bin` pick out the tools there.
  void add_user_base(const Path& base) {
    if (!paths_.show_toolchain(base / "lib")) return;
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(base / "lib", unreadable)) {
      if (entry.path().filename().native().starts_with("python")) variables_["PYTHONUSERBASE"] = base;
    }
  }

  void add_linked_programs(const Path& folder) {
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
      if (entry.is_symlink(unreadable)) add_program(entry.path());
    }
  }

  // CARGO_HOME stays the zone's own, where cargo can write and finds no registry token.
  void add_rustup() {
    const Path home = base::env("RUSTUP_HOME").value_or(base::env("HOME").value_or("") + "/.rustup");
    if (paths_.show_toolchain(home)) variables_["RUSTUP_HOME"] = home;
  }

  HostPaths& paths_;
  std::string work_path_;
  std::set<std::string> visited_;
  std::set<std::string> surveyed_;
  base::Environment variables_;
};

}  // namespace

base::Environment show_toolchains(HostPaths& paths, const base::Strings& programs,
                                  const std::string& work_path) {
  ToolchainFinder finder(paths, work_path);
  base::Strings search;
  const auto add_once = [&](std::string_view folder) {
    if (std::ranges::count(search, folder) == 0) search.emplace_back(folder);
  };
  const std::string host_path = base::env("PATH").value_or("");
  for (const auto folder : base::split(host_path, ':')) {
    if (finder.add_folder(folder)) add_once(folder);
  }
  for (const auto& program : programs) {
    if (const auto found = program.starts_with('/') ? program : base::find_program(program))
      finder.add_program(*found);
  }
  finder.add_user_libraries();
  finder.pass_variables();

  std::ranges::for_each(kSystemPath, add_once);
  // Where set-up installs programs. Last, so that they can't take the place of the host's.
  for (const char* folder : {"/.local/bin", "/.cargo/bin", "/go/bin"})
    add_once(std::string(kHomeDir) + folder);
  finder.variables()["PATH"] = base::join(search, ":");
  return finder.variables();
}

}  // namespace bulkhead::zones
