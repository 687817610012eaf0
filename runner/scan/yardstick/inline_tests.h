#pragma once

#include <optional>

#include "runner/scan/yardstick/spans.h"

// Tests that are written inside a product file: Rust's test items and doc-tests, Python's doctests and
// Vitest's in-source blocks.
namespace bulkhead::runner::yardstick {

struct TestRegion {
  std::string key;    // the same in two versions of the file
  std::string owner;  // the key of the item that it lies in or documents
  Span span;
  std::string substance;  // what counts when two versions are compared
  // What to write around it at the end of a file that has lost its owner. Without these it is dropped.
  std::optional<std::pair<std::string, std::string>> shelter;
  bool claims_namesake = false;  // whether an item with its key is this test, though no longer marked as one
};

struct FileOutline {
  struct Anchor {
    std::size_t at = 0;
    std::string after;  // goes between a restored region and the text that was there
  };
  std::vector<TestRegion> tests;  // in order
  std::map<std::string, Span> other_items;
  std::map<std::string, Anchor> anchors;  // by owner
  std::string stand_in;                   // for a region that is taken out
  bool regions_start_lines = true;
};

FileOutline rust_outline(std::string_view text);
// Of any language. It has no tests for one that can't hold any.
FileOutline outline_of(std::string_view path, std::string_view text);

// The substance of all its regions.
std::string tests_in(const FileOutline& outline);
// The text `keep` with the test regions of `from` in place of its own.
std::string with_tests_of(std::string_view path, std::string_view keep, std::string_view from);

}  // namespace bulkhead::runner::yardstick
