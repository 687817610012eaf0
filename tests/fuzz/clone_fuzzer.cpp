// The first byte chooses one of clone/'s parsers, which reads the rest. A refusal is a good outcome.

#include <sys/mman.h>

#include "clone/conversion.h"
#include "clone/repository.h"
#include "clone/source_repository.h"
#include "policy/halt.h"
#include "tests/fuzz/fuzzing.h"

namespace bulkhead::clone {
namespace {

// What comes before the next NUL.
std::string take_field(std::string_view& input) {
  const std::string_view field = input.substr(0, input.find('\0'));
  input.remove_prefix(std::min(field.size() + 1, input.size()));
  return std::string(field);
}

void fuzz_tree(std::string_view input) {
  const Entries entries = parse_tree("fuzzed", input, 20);
  for (const auto& [name, entry] : entries) {
    require(!name.empty() && name != ".." && base::to_lower(name) != ".git");
    require(name.find('/') == std::string::npos && entry.id.size() == 40);
  }
  require(parse_tree("rewritten", serialise_tree(entries), 20) == entries);
}

// A .gitignore, then a path.
void fuzz_ignore_rules(std::string_view input) {
  const std::string rules = "# no byte order mark\n" + take_field(input);
  const bool is_folder = input.ends_with('/');
  if (is_folder) input.remove_suffix(1);
  // The last rule that matches decides, so a first rule that matches every name only fills the gaps.
  const auto verdict = IgnoreRules(rules).judge(input, is_folder);
  const auto with_default = IgnoreRules("*\n" + rules).judge(input, is_folder);
  require(with_default ==
          (verdict == IgnoreRules::Verdict::wanted ? verdict : IgnoreRules::Verdict::ignored));
}

// A .gitattributes, a path, then that file's content.
void fuzz_conversion(std::string_view input) {
  const std::string rules = take_field(input);
  const std::string path = take_field(input);
  if (path.empty()) return;  // no tree holds an empty name
  ObjectStore objects("/nonexistent", ObjectFormat::sha1);
  const Attributes attributes({{".gitattributes", {}}}, [&](const auto&) -> const auto& { return rules; });
  const Conversion conversion(objects, attributes, LfsStore("/nonexistent"), input.size() % 2 == 0);
  const Entry stored{Mode::file, objects.id_of("blob", std::string(input))};
  const std::string checked_out = conversion.for_work_tree(path, stored, std::string(input)).whole();
  conversion.identify(path, {Mode::file, checked_out}, std::nullopt);
  const AttributeValues values = attributes.of(path);
  if ((values.eol + values.ident + values.encoding).empty()) require(checked_out == input);
}

void fuzz_lfs_pointer(std::string_view input) {
  const auto pointer = LfsPointer::parse(std::string(input));
  if (!pointer) return;
  // The hash becomes a file name.
  require(pointer->sha256.find_first_of("/.") == std::string::npos);
  const auto again = LfsPointer::parse(pointer->text());
  require(again && again->text() == pointer->text());
}

void fuzz_bundle_header(std::string_view input) {
  const base::Fd file(::memfd_create("bundle", MFD_CLOEXEC));
  base::write_all(file.get(), input);
  const Bundle bundle = read_bundle(base::name_of(file.get()));
  require(!bundle.base_commit.empty() && !bundle.commit.empty());
}

void fuzz_config_listing(std::string_view input) {
  for (const auto& [key, value] : parse_config_listing(input)) {
    require(key.find('\n') == std::string::npos && value.find('\0') == std::string::npos);
  }
}

constexpr std::array kParsers{fuzz_tree,        fuzz_ignore_rules,  fuzz_conversion,
                              fuzz_lfs_pointer, fuzz_bundle_header, fuzz_config_listing};

}  // namespace
}  // namespace bulkhead::clone

void bulkhead::fuzz(std::string_view input) {
  if (input.empty()) return;
  try {
    clone::kParsers[static_cast<unsigned char>(input[0]) % clone::kParsers.size()](input.substr(1));
  } catch (const policy::Halt&) {
    return;
  }
}
