#include "runner/scan/yardstick/usage.h"

#include "runner/scan/imports.h"
#include "runner/scan/yardstick/inline_tests.h"

namespace bulkhead::runner::yardstick {
namespace {

// What inline tests import or open is not the product's.
std::string product_text(const Tree& tree, const std::string& path) {
  const std::string text = tree.text(path);
  return contains_any(text, "test)] import.meta.vitest") ? with_tests_of(path, text, "") : text;
}

bool import_means(const std::string& importer, const std::string& name, const std::string& path) {
  const std::string module = module_of(path);
  if (path.ends_with(".go"))
    return !path.ends_with("_test.go") && contains(name, "/") && ends_with_names(name, module);
  const std::string beside = joined(folder_of(importer), name);
  if (module == beside || without_source_extension(path) == beside) return true;
  const std::string tail = starts_with_any(name, "@/ ~/") ? name.substr(2) : name;
  if (!ends_with_names(module, tail)) return false;
  // `import helpers` in the product does not mean tests/helpers.py.
  return !looks_like_test(module.substr(0, module.size() - tail.size()) + "a.py");
}

void add_file_names(Identities& names, std::string_view text) {
  for (const auto word : path_words(text)) {
    const std::size_t wildcard = word.find('*');
    if (wildcard != kNowhere || word.ends_with('/')) {
      names.insert(joined("", folder_of(word.substr(0, wildcard))) + "/");
    } else if (is_data_file(word)) {
      names.insert(joined("", word));
    }
  }
}

bool is_among_file_names(const Identities& names, const std::string& path) {
  for (std::size_t from = 0;;) {
    const std::string tail = path.substr(from);
    const std::size_t slash = tail.find('/');
    if (names.contains(tail) || (slash != kNowhere && names.contains(folder_of(tail) + "/"))) return true;
    if (slash == kNowhere) return false;
    from += slash + 1;
  }
}

}  // namespace

bool Usage::is_product_source(const std::string& path) const {
  return language_of(path) != Language::none && !in_doubt_(path) && !is_tool_settings(path) &&
         !is_build_file(path) && !is_beside_product(path) && !is_vendored(path) && !is_test_tooling(path);
}

Identities Usage::imported_by_product(Language language) const {
  base::Strings unread;
  std::multimap<std::string, std::string> doubted;  // by the last name under which each can be imported
  for (const auto& path : tree_.files()) {
    if (language_of(path) != language) continue;
    if (is_product_source(path)) {
      unread.push_back(path);
    } else if (in_doubt_(path) && !is_surely_test(path)) {
      for (auto& key : import_keys(path)) doubted.emplace(std::move(key), path);
    }
  }
  Identities imported;
  const auto add = [&](const std::string& path) {
    if (imported.insert(path).second) unread.push_back(path);
  };
  while (!unread.empty()) {
    const std::string importer = std::move(unread.back());
    unread.pop_back();
    // Python runs a package's __init__.py before any module in it.
    const std::string package = joined(folder_of(importer), "__init__.py");
    if (language == Language::python && imported.contains(importer) && tree_.has(package)) add(package);
    const std::string text = product_text(tree_, importer);
    // Where imports need no quotes, a sentence in a docstring can read like one.
    const bool is_unquoted = language == Language::python || language == Language::rust;
    const base::Strings names = import_names(importer, is_unquoted ? code_of(importer, text) : text);
    for (const auto& name : Identities(names.begin(), names.end())) {
      for (auto [at, end] = doubted.equal_range(last_name(joined(folder_of(importer), name))); at != end;
           ++at) {
        if (import_means(importer, name, at->second)) add(at->second);
      }
    }
  }
  return imported;
}

bool Usage::product_imports(const std::string& path) {
  const Language language = language_of(path);
  if (language == Language::none) return is_data_file(path) && product_names(path);
  if (!imported_.contains(language)) imported_[language] = imported_by_product(language);
  return imported_[language].contains(path);
}

bool Usage::product_names(const std::string& path) {
  if (!named_by_product_) {
    named_by_product_.emplace();
    for (const auto& source : tree_.files()) {
      if (is_product_source(source)) add_file_names(*named_by_product_, product_text(tree_, source));
    }
  }
  return is_among_file_names(*named_by_product_, path);
}

bool Usage::tests_name(const std::string& path) {
  if (!named_by_tests_) {
    named_by_tests_.emplace();
    for (const auto& source : tree_.files()) {
      const bool is_test =
          language_of(source) != Language::none && looks_like_test(source) && !is_vendored(source);
      if (is_test) add_file_names(*named_by_tests_, tree_.text(source));
    }
  }
  return is_among_file_names(*named_by_tests_, path);
}

}  // namespace bulkhead::runner::yardstick
