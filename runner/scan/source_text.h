#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>

// What can be told of source code without a parser for its language.
namespace bulkhead::runner {

// A larger file is data, not source.
inline constexpr std::size_t kSourceLimit = 4 << 20;

bool is_source_file(std::string_view path);
bool is_test_file(std::string_view path);
bool is_word_character(char c);

// The text with its comments and the insides of its strings turned to spaces, so that offsets still hold.
std::string bare_code(std::string_view path, std::string_view text);

// Calls of the usual assertion functions and macros.
std::size_t count_assertions(std::string_view path, std::string_view text);

// By path, line numbers from 1.
using LineSets = std::map<std::string, std::set<std::size_t>>;

// The lines that a git patch adds or changes, as numbered in the new files.
LineSets added_lines(std::string_view patch);

}  // namespace bulkhead::runner
