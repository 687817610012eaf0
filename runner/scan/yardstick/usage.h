#pragma once

#include "runner/scan/yardstick/names.h"
#include "runner/scan/yardstick/tree.h"

namespace bulkhead::runner::yardstick {

// Who uses a file in one commit: the product, or only its tests. An answer may read much of the tree, though
// only the first time.
class Usage {
 public:
  // `in_doubt` says which files may be the yardstick's. All other source files are taken to be product.
  Usage(const Tree& tree, std::function<bool(const std::string&)> in_doubt)
      : tree_(tree), in_doubt_(std::move(in_doubt)) {}

  // Directly, or through other files that are in doubt.
  bool product_imports(const std::string& path);
  // Whether a file's name, or a pattern for its folder, is written in their text.
  bool product_names(const std::string& path);
  bool tests_name(const std::string& path);

 private:
  bool is_product_source(const std::string& path) const;
  Identities imported_by_product(Language language) const;

  const Tree& tree_;
  std::function<bool(const std::string&)> in_doubt_;
  std::map<Language, Identities> imported_;
  std::optional<Identities> named_by_product_;
  std::optional<Identities> named_by_tests_;
};

}  // namespace bulkhead::runner::yardstick
