#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clone/path_pattern.h"
#include "clone/trees.h"

namespace bulkhead::clone {

// The values of `name` and `-name`. No real value holds a space.
inline constexpr std::string_view kAttributeSet = " set";
inline constexpr std::string_view kAttributeUnset = " unset";

// The attributes that decide a file's content. An unspecified one is empty.
struct AttributeValues {
  std::string text;
  std::string crlf;
  std::string eol;
  std::string ident;
  std::string filter;
  std::string encoding;  // working-tree-encoding
};

// The .gitattributes files of one commit and its submodules.
class Attributes {
 public:
  using BlobReader = std::function<std::string(const std::string& id)>;

  Attributes(const Entries& files, const BlobReader& read_blob);

  AttributeValues of(const std::string& path) const;

 private:
  using Settings = std::vector<std::pair<std::string, std::string>>;
  using Decided = std::map<std::string, std::string>;

  struct Folder {
    bool top = false;  // of the repository or a submodule: the folders above it don't count
    std::vector<std::pair<PathPattern, Settings>> rules;
    std::map<std::string, Settings> macros;
  };

  static void parse(std::string_view text, Folder& into);
  static void decide(const Settings& settings, const Folder& top, Decided& decided, int depth);

  std::map<std::string, Folder, std::less<>> folders_;  // by path and a slash
};

}  // namespace bulkhead::clone
