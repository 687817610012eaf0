#include "runner/scan/coverage.h"

#include <algorithm>
#include <pugixml.hpp>

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::runner {
namespace {

// A line may be listed once for each test or each class, and ran if it did in any.
void mark_line(Coverage& coverage, std::string_view file, std::size_t line, bool ran) {
  coverage.files[base::Path(file).lexically_normal()][line] |= ran;
}

Coverage read_lcov(std::string_view report) {
  Coverage coverage;
  std::string_view file;
  for (const std::string_view line : base::lines(report)) {
    if (line.starts_with("SF:")) file = line.substr(3);
    if (!line.starts_with("DA:") || file.empty()) continue;
    const auto fields = base::split(line.substr(3), ',');
    const auto number = base::parse_number<std::size_t>(fields[0]);
    if (number && fields.size() > 1) {
      mark_line(coverage, file, *number, base::parse_number<double>(fields[1]).value_or(0) > 0);
    }
  }
  return coverage;
}

Coverage read_cobertura(std::string_view report) {
  Coverage coverage;
  pugi::xml_document document;
  if (!document.load_buffer(report.data(), report.size())) return coverage;
  for (const auto package : document.child("coverage").child("packages").children("package")) {
    for (const auto unit : package.child("classes").children("class")) {
      for (const auto line : unit.child("lines").children("line")) {
        mark_line(coverage, unit.attribute("filename").value(), line.attribute("number").as_uint(),
                  line.attribute("hits").as_double() > 0);
      }
    }
  }
  return coverage;
}

// Reports name a file from the root, from the repository's top, or from some folder of sources. The longest
// name that fits is the best.
const std::map<std::size_t, bool>* lines_of(const Coverage& coverage, const std::string& path) {
  for (std::string name = "/work/" + path;; name.erase(0, name.find('/') + 1)) {
    if (const auto found = coverage.files.find(name); found != coverage.files.end()) return &found->second;
    if (name.find('/') == std::string::npos) break;
  }
  // Go puts the module's name in front.
  const auto found = std::ranges::find_if(coverage.files,
                                          [&](const auto& file) { return file.first.ends_with("/" + path); });
  return found == coverage.files.end() ? nullptr : &found->second;
}

}  // namespace

double Coverage::percent() const {
  double all = 0;
  double ran = 0;
  for (const auto& [file, lines] : files) {
    all += static_cast<double>(lines.size());
    ran += static_cast<double>(std::ranges::count_if(lines, [](const auto& line) { return line.second; }));
  }
  return all == 0 ? 0 : 100 * ran / all;
}

std::set<std::string> Coverage::missed(const LineSets& changed) const {
  std::set<base::Path> languages;
  for (const auto& [file, lines] : files) languages.insert(base::Path(file).extension());
  std::set<std::string> places;
  for (const auto& [path, numbers] : changed) {
    const auto* lines = lines_of(*this, path);
    if (lines == nullptr) {
      if (languages.contains(base::Path(path).extension())) places.insert(path);
      continue;
    }
    for (const auto& [number, ran] : *lines) {
      if (!ran && numbers.contains(number)) places.insert(fmt::format("{}:{}", path, number));
    }
  }
  return places;
}

std::optional<Coverage> read_coverage(std::string_view report) {
  report = base::trim(base::without_bom(report));
  Coverage coverage = report.starts_with('<') ? read_cobertura(report) : read_lcov(report);
  if (coverage.files.empty()) return std::nullopt;
  return coverage;
}

}  // namespace bulkhead::runner
