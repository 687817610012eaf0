#pragma once

#include <string>
#include <string_view>

// What a path alone says of a file.
namespace bulkhead::runner::yardstick {

enum class Language { none, python, javascript, go, rust, ruby, jvm, php, c, shell, other };
Language language_of(std::string_view path);

// As test_price.py or priceSpec.js is, in whichever folder.
bool has_test_name(std::string_view path);
// Whether it has such a name or that of a helper, a mock or a snapshot, or lies in a folder for those.
bool looks_like_test(std::string_view path);
// Whether the name leaves no doubt, so that it doesn't matter who imports the file.
bool is_surely_test(std::string_view path);
// Whether it serves tests and is not meant to hold any.
bool is_test_support(std::string_view path);

bool is_tool_settings(std::string_view path);
bool is_build_file(std::string_view path);
bool is_vendored(std::string_view path);
// Installed packages, and copies of the libraries that tests assert with.
bool is_test_tooling(std::string_view path);
// Examples, benchmarks and developers' scripts, which may use the tests' helpers without shipping them.
bool is_beside_product(std::string_view path);
bool is_data_file(std::string_view path);
// As verify.sh or run-checks.py is.
bool has_checking_name(std::string_view path);

}  // namespace bulkhead::runner::yardstick
