// Instructions from the folder of --agent-config, where they lie beside the operator's logins.

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/system.h"
#include "policy/glob.h"
#include "policy/halt.h"
#include "runner/agents/instructions/source.h"

namespace bulkhead::runner::instructions {
namespace {

namespace fs = std::filesystem;

// Not even a skill brings these along.
constexpr std::array kLoginNames{".*",
                                 "auth.json",
                                 "*credentials*.json",
                                 "*credentials*.toml",
                                 "credentials",
                                 "*_creds.json",
                                 "*token*.json",
                                 "secrets.*",
                                 "client_secret*",
                                 "*.env",
                                 "*.pem",
                                 "*.key",
                                 "*.p12",
                                 "id_rsa",
                                 "id_ecdsa",
                                 "id_ed25519"};

bool named_as_login(const base::Path& path) {
  const std::string name = base::to_lower(path.filename().native());
  return std::ranges::any_of(kLoginNames, [&](const char* glob) { return policy::glob_matches(glob, name); });
}

std::optional<std::string> relative_beneath(const base::Path& path, const base::Path& top) {
  const base::Path relative = path.lexically_normal().lexically_relative(top);
  if (relative.empty() || *relative.begin() == "..") return std::nullopt;
  return relative.string();
}

class OperatorsSource final : public Source {
 public:
  explicit OperatorsSource(base::Path top) : top_(std::move(top)) {}

  std::string_view name() const override { return "operator"; }
  std::string shown(const std::string& path) const override { return path + " (--agent-config)"; }

  // Links are followed anywhere, since dotfile managers make them. `may_show` judges where they end.
  std::optional<std::string> resolve(const std::string& path) const override {
    std::error_code error;
    const base::Path real = fs::canonical(top_ / path, error);
    if (error || !relative_beneath(top_ / path, top_)) return std::nullopt;
    return real.string();
  }

  base::Strings children(const std::string& real) const override {
    base::Strings names;
    std::error_code error;
    for (fs::directory_iterator entry(real, error), end; !error && entry != end; entry.increment(error))
      names.push_back(entry->path().filename());
    std::ranges::sort(names);
    return names;
  }

  std::optional<File> read(const std::string& real) const override {
    const base::Fd file(::open(real.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    struct stat facts{};
    if (!file || ::fstat(file.get(), &facts) != 0 || !S_ISREG(facts.st_mode)) return std::nullopt;
    if (static_cast<std::size_t>(facts.st_size) > kFileLimit) return std::nullopt;
    return File{base::read_all(file.get(), kFileLimit, real), (facts.st_mode & S_IXUSR) != 0};
  }

  bool may_show(const std::string& real, const std::string& skill, bool as_toml) const override {
    if (named_as_login(real) || is_second_name_of_login(real)) return false;
    if (!skill.empty() && relative_beneath(real, skill)) return true;
    return real.ends_with(".md") || (as_toml && real.ends_with(".toml"));
  }

  std::optional<std::string> from_top(const std::string& absolute) const override {
    const bool from_home = absolute.starts_with("~/");
    return relative_beneath(from_home ? base::env("HOME").value_or("/") + absolute.substr(1) : absolute,
                            top_);
  }

  // Only the top's own instructions count.
  base::Strings folders_with(const std::string& /*path*/) const override { return {}; }
  base::Strings matching(const std::string& /*glob*/) const override { return {}; }

 private:
  bool is_second_name_of_login(const std::string& real) const {
    std::error_code error;
    if (!fs::is_regular_file(real, error) || fs::hard_link_count(real, error) < 2) return false;
    return std::ranges::any_of(children(top_), [&](const std::string& name) {
      return !name.ends_with(".md") && fs::equivalent(top_ / name, real, error);
    });
  }

  base::Path top_;
};

}  // namespace

std::unique_ptr<Source> operators_source(const base::Path& folder) {
  std::error_code error;
  const fs::directory_iterator readable(folder, error);
  if (error) {
    throw policy::UsageError("--agent-config " + folder.string() + ": " + error.message() +
                             "; name a folder that has your instructions and skills, such as ~/.claude");
  }
  return std::make_unique<OperatorsSource>((folder / "").lexically_normal().parent_path());
}

}  // namespace bulkhead::runner::instructions
