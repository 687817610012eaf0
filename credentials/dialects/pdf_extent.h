#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace bulkhead::credentials {

// How much a provider can take from a PDF.
struct PdfExtent {
  std::uint64_t pages = 0;
  // Of the strings that its pages show, unpacked and counted as often as they are drawn.
  std::uint64_t text_bytes = 0;
  std::uint64_t unpacked_bytes = 0;  // how much work measuring it was
};

// Nothing for a file that is no PDF, is encrypted, uses a rare filter, repeats pages or nests forms, or
// unpacks to more than any model can read. Takes any bytes.
std::optional<PdfExtent> measure_pdf(std::string_view file);

}  // namespace bulkhead::credentials
