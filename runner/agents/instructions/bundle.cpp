#include "runner/agents/instructions/bundle.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/crypto.h"
#include "runner/agents/instructions/hooks.h"
#include "runner/agents/instructions/imports.h"
#include "runner/record/field.h"

namespace bulkhead::runner::instructions {
namespace {

// A few links can make a small commit look endless.
constexpr std::size_t kMostVisits = 20'000;
constexpr std::size_t kMostBytes = 64 << 20;
// A glob is tried on every file of the commit.
constexpr std::size_t kVisitsForAGlob = 200;
constexpr std::size_t kLongestGlob = 256;
constexpr std::size_t kDeepestFolder = 12;
constexpr int kDeepestImport = 5;

const base::Strings kAnyAgentsText{"AGENTS.md", "CLAUDE.md", "GEMINI.md"};

bool is_within(const std::string& path, const std::string& folder) {
  return folder.empty() || path == folder || path.starts_with(folder + "/");
}

// From the top down.
base::Strings folders_above(const std::string& cwd) {
  base::Strings folders{""};
  for (const base::Path& name : base::Path(cwd)) folders.push_back(path_in(folders.back(), name.native()));
  return folders;
}

bool is_skill_file(std::string_view name) {
  return base::to_lower(name) == "skill.md";
}

// One folder of a shelf's things, and what has been found on the way down to it.
struct Visit {
  const Source& source;
  const Shelf& shelf;
  std::string path;
  std::string staged;   // empty for what is only pinned
  std::string owner;    // the repository's folder whose shelf it is
  std::string skill;    // the real folder of the skill that it is in
  base::Strings above;  // the real folders on the way
};

class Gatherer {
 public:
  Gatherer(const Layout& layout, const Occasion& occasion) : layout_(layout), occasion_(occasion) {}

  Bundle finish() { return std::move(bundle_); }

  void take_operators(const Source& source) {
    std::set<std::string> known;
    for (const Text& text : layout_.texts) {
      base::Strings names{text.staged_as};
      // One folder then serves every agent.
      if (&text == &layout_.texts.front())
        names.insert(names.end(), kAnyAgentsText.begin(), kAnyAgentsText.end());
      for (const std::string& name : first_present(source, "", names)) {
        bundle_.files[text.staged_as].bytes += text_of(source, name);
        known.insert(name);
      }
    }
    for (const Shelf& shelf : layout_.shelves) {
      visit({source, shelf, shelf.name, shelf.name, occasion_.cwd});
      known.insert(shelf.name);
    }
    base::Strings others = source.children(source.resolve("").value_or(""));
    std::erase_if(others,
                  [&](const std::string& name) { return known.contains(name) || was_read(source, name); });
    if (!others.empty()) leave_out(source, base::join(others, ", "), "no instructions for this agent");
  }

  void take_repository(const Source& source) {
    const base::Strings above = folders_above(occasion_.cwd);
    for (const std::string& folder : above) take_texts(source, folder);
    for (const std::string& folder : above) take_named_texts(source, folder);
    // The nearest comes first, since the first of a name is kept.
    for (auto folder = above.rbegin(); folder != above.rend(); ++folder) take_shelves(source, *folder);
    take_nested(source);
    if (occasion_.gives_hooks) {
      take_commands(source, layout_.folder + "/settings.json", take_hooks, {kHooksFile, "hooks"});
      take_commands(source, ".mcp.json", take_servers, {kServersFile, "mcpServers"});
    }
    for (const std::string& folder : above) name_settings(source, folder);
  }

 private:
  static base::Strings first_present(const Source& source, const std::string& folder,
                                     const base::Strings& names) {
    for (const std::string& name : names) {
      if (is_present(source, path_in(folder, name))) return {path_in(folder, name)};
    }
    return {};
  }

  // True of a link that leads nowhere too, which must be named.
  static bool is_present(const Source& source, const base::Path& path) {
    const auto folder = source.resolve(path.parent_path());
    return folder && std::ranges::binary_search(source.children(*folder), path.filename().string());
  }

  static base::Strings texts_in(const Source& source, const std::string& folder, const Text& text) {
    base::Strings paths;
    for (const std::string& name : text.names) {
      if (is_present(source, path_in(folder, name))) paths.push_back(path_in(folder, name));
    }
    return paths.empty() ? first_present(source, folder, text.fallbacks) : paths;
  }

  void leave_out(const Source& source, const std::string& path, const std::string& why) {
    bundle_.left_out.push_back(source.shown(path) + ": " + why);
  }

  // Whether that file was, or any in that folder.
  bool was_read(const Source& source, const std::string& path) const {
    return std::ranges::any_of(bundle_.loaded, [&](const auto& file) {
      return file.from == source.name() && is_within(file.path, path);
    });
  }

  bool has_room(const Source& source, const std::string& path) {
    if (++visits_ <= kMostVisits && std::max(bytes_, staged_bytes_) <= kMostBytes) return true;
    if (!std::exchange(full_, true))
      leave_out(source, path, "it and all the rest, as over 20,000 files or 64 MiB");
    return false;
  }

  std::optional<File> read(const Source& source, const std::string& path, const std::string& skill = "",
                           bool is_sifted = false) {
    if (!has_room(source, path)) return std::nullopt;
    const auto real = source.resolve(path);
    const bool shown = real && source.may_show(*real, skill, is_sifted);
    auto file = shown ? source.read(*real) : std::nullopt;
    if (file) {
      bytes_ += file->bytes.size();
    } else {
      leave_out(source, path,
                !real    ? "a link to nothing within reach"
                : !shown ? "it could be a login"
                         : "no readable file of at most 4 MiB");
    }
    return file;
  }

  void pin(const Source& source, const std::string& path, const File& file) {
    bundle_.loaded.push_back({path, std::string(source.name()), base::sha256_hex(file.bytes)});
  }

  // With a heading, and followed by all that it imports. A file is given once, however many names it has.
  std::string text_of(const Source& source, const std::string& path, int depth = 0) {
    const auto real = source.resolve(path);
    if (real && !texts_given_.insert(*real).second) return "";
    const auto file = read(source, path);
    if (!file) return "";
    pin(source, path, *file);
    const char* whose = source.name() == "operator" ? "the user's own" : "the repository's";
    return fmt::format("Instructions from {} {}:\n\n{}\n", whose, path,
                       with_imports(source, path, base::without_bom(file->bytes), depth));
  }

  std::string with_imports(const Source& source, const std::string& path, std::string_view text, int depth) {
    if (!layout_.has_imports) return std::string(text) + "\n";
    std::string imported;
    const std::string own = settle_imports(text, [&](const std::string& target) {
      if (!has_room(source, path)) return true;
      const auto found = import_path(source, path, target);
      const auto real = found ? source.resolve(*found) : std::nullopt;
      // Such as @someone, or a package's name.
      if (found && (!real || !source.children(*real).empty())) return false;
      if (!found || depth == kDeepestImport) {
        leave_out(source, path, "its import of " + target + (found ? ", as too deep" : ", from outside"));
      } else {
        imported += text_of(source, *found, depth + 1);
      }
      return true;
    });
    return imported.empty() ? own : own + "\n" + imported;
  }

  // Nothing for what lies outside the source.
  static std::optional<std::string> import_path(const Source& source, const std::string& importer,
                                                const std::string& target) {
    if (target.starts_with('/') || target.starts_with("~/")) return source.from_top(target);
    // A commit's real paths are from its top as well, and an import is from where its importer really is.
    const base::Path real = source.resolve(importer).value_or(importer);
    const base::Path from = real.is_relative() ? real : base::Path(importer);
    const base::Path path = (from.parent_path() / target).lexically_normal();
    return *path.begin() == ".." ? std::nullopt : std::optional(path.string());
  }

  void take_texts(const Source& source, const std::string& folder) {
    for (const Text& text : layout_.texts) {
      for (const std::string& path : texts_in(source, folder, text)) {
        const std::string whole = text_of(source, path);
        if (text.copied || occasion_.reads_nothing) bundle_.files[text.staged_as].bytes += whole;
      }
    }
  }

  void take_named_texts(const Source& source, const std::string& folder) {
    for (const std::string& name : layout_.settings_files) {
      const auto real = layout_.texts_named_in ? source.resolve(path_in(folder, name)) : std::nullopt;
      const auto file = real ? source.read(*real) : std::nullopt;
      if (!file) continue;
      for (const std::string& glob : layout_.texts_named_in(read_loose_json(file->bytes))) {
        visits_ += kVisitsForAGlob;
        if (!has_room(source, path_in(folder, name))) return;
        take_matching(source, folder, glob);
      }
    }
  }

  void take_matching(const Source& source, const std::string& folder, const std::string& glob) {
    const Text& text = layout_.texts.front();
    if (glob.size() > kLongestGlob)
      return leave_out(source, glob.substr(0, kLongestGlob), "too long a pattern");
    const base::Strings paths = source.matching((base::Path(folder) / glob).lexically_normal());
    if (paths.empty()) leave_out(source, glob, "named as instructions, but not in the repository");
    for (const std::string& path : paths) {
      const std::string whole = text_of(source, path);
      if (text.copied || occasion_.reads_nothing) bundle_.files[text.staged_as].bytes += whole;
    }
  }

  void take_nested(const Source& source) {
    if (layout_.nested == Layout::Nested::unread) return;
    const Text& text = layout_.texts.front();
    base::Strings names = text.names;
    names.insert(names.end(), text.fallbacks.begin(), text.fallbacks.end());
    const bool as_rules = layout_.nested == Layout::Nested::made_a_rule;
    if (as_rules) names.push_back(layout_.folder);
    std::set<std::string> folders;
    for (const std::string& name : names) {
      for (std::string& folder : source.folders_with(name)) folders.insert(std::move(folder));
    }
    for (const std::string& folder : folders) {
      if (folder == occasion_.cwd || !is_within(folder, occasion_.cwd) || !has_room(source, folder)) continue;
      if (base::Path(folder).filename() == layout_.folder) continue;
      take_nested_texts(source, folder);
      if (as_rules) take_shelves(source, folder);
    }
  }

  void take_nested_texts(const Source& source, const std::string& folder) {
    for (const std::string& path : texts_in(source, folder, layout_.texts.front())) {
      if (occasion_.reads_nothing) {
        leave_out(source, path, "the agent does not look into folders in this mode");
        continue;
      }
      // What it imports must not count as given, since this rule may never apply.
      const std::set<std::string> given = texts_given_;
      Definition rule{.body = text_of(source, path)};
      texts_given_ = given;
      if (layout_.nested != Layout::Nested::made_a_rule || rule.body.empty()) continue;
      confine(rule, folder);
      stage(source, path, fmt::format("rules/folders/{}.md", ++nested_rules_), {rule.markdown()});
    }
  }

  // A rule's `paths` are from its own folder, but in the user's folder they are from where the agent starts.
  void confine(Definition& definition, const std::string& owner) const {
    if (owner == occasion_.cwd) return;
    const Field given = Field(definition.settings)["paths"];
    base::Strings globs = given.json().is_string() ? base::Strings{given.text()} : given.texts();
    if (globs.empty() && is_within(occasion_.cwd, owner)) return;
    if (globs.empty()) globs = {"**"};
    for (std::string& glob : globs) {
      const bool at_any_depth = glob.find('/') == std::string::npos && glob != "**";
      const std::string whole = path_in(owner, at_any_depth ? "**/" + glob : glob);
      if (is_within(whole, occasion_.cwd)) glob = base::Path(whole).lexically_relative(occasion_.cwd);
    }
    definition.settings["paths"] = globs;
  }

  void take_shelves(const Source& source, const std::string& folder) {
    for (const Shelf& shelf : layout_.shelves) {
      // Rules are not called by name, so all of one name apply.
      const std::string staged =
          shelf.kind == Shelf::Kind::rules ? path_in(shelf.name + "/repository", folder) : shelf.name;
      for (const std::string& from : shelf.copied_from)
        visit({source, shelf, path_in(folder, from), staged, folder});
      for (const std::string& from : shelf.read_from)
        visit({source, shelf, path_in(folder, from), occasion_.reads_nothing ? staged : "", folder});
    }
  }

  void visit(Visit at) {
    const auto real = at.source.resolve(at.path);
    if (!real && is_present(at.source, at.path))
      leave_out(at.source, at.path, "a link to nothing within reach");
    if (!real || !has_room(at.source, at.path)) return;
    const base::Strings names = at.source.children(*real);
    if (names.empty()) {
      if (!at.above.empty()) take_file(at);
      return;
    }
    if (const std::string why = objection_to_folder(at, *real); !why.empty()) {
      leave_out(at.source, at.path, why);
      return;
    }
    if (at.shelf.kind == Shelf::Kind::skills && at.skill.empty() && std::ranges::any_of(names, is_skill_file))
      at.skill = *real;
    at.above.push_back(*real);
    for (const std::string& name : names) {
      if (full_) return;
      // A hidden folder can make a skill a plugin, with hooks and servers.
      if (name.starts_with('.')) {
        if (!at.staged.empty() && has_room(at.source, at.path))
          leave_out(at.source, path_in(at.path, name), "hidden");
        continue;
      }
      visit({at.source, at.shelf, path_in(at.path, name), at.staged.empty() ? "" : path_in(at.staged, name),
             at.owner, at.skill, at.above});
    }
  }

  std::string objection_to_folder(const Visit& at, const std::string& real) const {
    if (std::ranges::count(at.above, real) > 0) return "a link in a circle";
    if (at.above.size() == kDeepestFolder) return "too deep";
    if (!at.skill.empty() && !at.source.may_show(real, at.skill, false)) return "it could hold a login";
    // Two skills of one name must not be mixed.
    if (bundle_.files.contains(at.staged + "/SKILL.md")) return "another has its name";
    return "";
  }

  void take_file(const Visit& at) {
    using enum Shelf::Kind;
    const Shelf::Kind kind = at.shelf.kind;
    const bool belongs =
        kind == skills ? !at.skill.empty() : at.path.ends_with(kind == toml ? ".toml" : ".md");
    if (!belongs) {
      if (!at.staged.empty()) leave_out(at.source, at.path, "not what this agent reads there");
      return;
    }
    auto file = read(at.source, at.path, at.skill, at.skill.empty() && at.path.ends_with(".toml"));
    if (!file) return;
    if (at.staged.empty()) {
      pin(at.source, at.path, *file);
      return;
    }
    const bool is_definition = kind != skills || is_skill_file(base::Path(at.path).filename().native());
    const auto bytes = is_definition ? rewritten(at, file->bytes) : file->bytes;
    if (bytes && stage(at.source, at.path, at.staged, {*bytes, file->executable}))
      pin(at.source, at.path, *file);
  }

  std::optional<std::string> rewritten(const Visit& at, const std::string& text) {
    using enum Shelf::Kind;
    const Shelf::Kind kind = at.shelf.kind;
    auto definition = kind == toml ? read_toml(text, at.shelf.keys)
                                   : read_markdown(text, at.shelf.keys, !occasion_.tools_limited);
    if (!definition) {
      leave_out(at.source, at.path, "malformed");
      return std::nullopt;
    }
    if (!definition->dropped.empty())
      leave_out(at.source, at.path, "its " + base::join(definition->dropped, ", "));
    if (kind == toml) return definition->body;
    if (kind == rules) {
      const std::set<std::string> given = texts_given_;
      definition->body = with_imports(at.source, at.path, definition->body, 0);
      texts_given_ = given;
    }
    if (kind != markdown && layout_.nested == Layout::Nested::made_a_rule) confine(*definition, at.owner);
    return definition->markdown();
  }

  bool stage(const Source& source, const std::string& path, const std::string& staged, File file) {
    const auto beneath = bundle_.files.lower_bound(staged + "/");
    const bool taken = (beneath != bundle_.files.end() && is_within(beneath->first, staged)) ||
                       std::ranges::any_of(folders_above(staged), [&](const std::string& part) {
                         return bundle_.files.contains(part);
                       });
    if (taken) {
      leave_out(source, path, "another has its name");
    } else {
      // YAML's aliases can make it far larger than what was read.
      staged_bytes_ += file.bytes.size();
      bundle_.files[staged] = std::move(file);
    }
    return !taken;
  }

  // `staged` is a file for the agent's folder, and its one key.
  void take_commands(const Source& source, const std::string& name,
                     base::Strings (*take)(const base::Json&, base::Json&),
                     std::pair<const char*, const char*> staged) {
    base::Json taken{{staged.second, base::Json::object()}};
    for (const std::string& folder : folders_above(occasion_.cwd)) {
      const std::string path = path_in(folder, name);
      const auto file = is_present(source, path) ? read(source, path) : std::nullopt;
      if (!file) continue;
      pin(source, path, *file);
      for (const std::string& refused : take(read_loose_json(file->bytes), taken))
        leave_out(source, path, refused + ", which is no plain command");
    }
    bundle_.files[staged.first].bytes = base::to_text(taken);
  }

  void name_settings(const Source& source, const std::string& folder) {
    std::set<std::string> paths;
    for (const std::string& name : layout_.settings_files) {
      if (is_present(source, path_in(folder, name))) paths.insert(path_in(folder, name));
    }
    const std::string own = path_in(folder, layout_.folder);
    if (const auto real = source.resolve(own)) {
      for (const std::string& name : source.children(*real)) {
        if (!is_shelf(path_in(layout_.folder, name))) paths.insert(path_in(own, name));
      }
    }
    for (const std::string& path : paths) {
      const bool read_by_agent =
          occasion_.reads_settings && path == path_in(occasion_.cwd, layout_.folder + "/settings.json");
      if (const auto file = read_by_agent ? read(source, path) : std::nullopt) pin(source, path, *file);
      if (!was_read(source, path)) leave_out(source, path, "settings or code");
    }
  }

  bool is_shelf(const std::string& path) const {
    return std::ranges::any_of(layout_.shelves, [&](const Shelf& shelf) {
      return std::ranges::count(shelf.copied_from, path) + std::ranges::count(shelf.read_from, path) > 0;
    });
  }

  const Layout& layout_;
  const Occasion& occasion_;
  Bundle bundle_;
  std::set<std::string> texts_given_;  // real paths
  std::size_t visits_ = 0;
  std::size_t bytes_ = 0;
  std::size_t staged_bytes_ = 0;
  int nested_rules_ = 0;
  bool full_ = false;
};

}  // namespace

Bundle gather(const Layout& layout, const Source& repository, const Source* operators,
              const Occasion& occasion) {
  Gatherer gatherer(layout, occasion);
  // First, so that a repository can't displace one of them.
  if (operators != nullptr) gatherer.take_operators(*operators);
  gatherer.take_repository(repository);
  return gatherer.finish();
}

}  // namespace bulkhead::runner::instructions
