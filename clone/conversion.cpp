#include "clone/conversion.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "clone/line_ends.h"

namespace bulkhead::clone {
namespace {

struct LineEnds {
  bool text = false;     // stored with LF
  bool guessed = false;  // but only if it looks like text
  bool crlf = false;     // shown with CRLF
};

LineEnds line_ends(const AttributeValues& values, bool autocrlf) {
  const std::string& text = values.text.empty() ? values.crlf : values.text;
  if (text == kAttributeUnset) return {};
  const bool declared =
      text == kAttributeSet || text == "input" || values.eol == "lf" || values.eol == "crlf";
  const bool guessed = text == "auto" || (!declared && autocrlf);
  return {declared || guessed, guessed, values.eol == "crlf"};
}

// Replaces each `$Id$` and `$Id: ... $`. With `spare_foreign`, not those that another system expanded.
std::string with_ident(std::string_view bytes, const std::string& keyword, bool spare_foreign) {
  std::string result;
  for (std::size_t start = 0; (start = bytes.find("$Id")) != std::string_view::npos;) {
    result.append(bytes.substr(0, start));
    bytes.remove_prefix(start);
    const std::size_t end = bytes.find_first_of("$\n", 3);
    const bool closed = end != std::string_view::npos && bytes[end] == '$' && (end == 3 || bytes[3] == ':');
    const bool replaced =
        closed && !(spare_foreign && bytes.substr(0, end - 1).find(' ', 5) != std::string_view::npos);
    result.append(replaced ? std::string_view(keyword) : "$Id");
    bytes.remove_prefix(replaced ? end + 1 : 3);
  }
  return result.append(bytes);
}

// Bytes that are not in the encoding `from` stay as they are, as in git.
std::string transcoded(std::string bytes, const std::string& from, const std::string& to) {
  const iconv_t converter = ::iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return bytes;
  const std::unique_ptr<void, int (*)(iconv_t)> closing(converter, ::iconv_close);
  std::string result;
  std::array<char, 16384> buffer;
  char* in = bytes.data();
  for (std::size_t left = bytes.size(); left > 0;) {
    char* out = buffer.data();
    std::size_t room = buffer.size();
    if (::iconv(converter, &in, &left, &out, &room) == SIZE_MAX && errno != E2BIG) return bytes;
    result.append(buffer.data(), out);
  }
  return result;
}

// Git's name for little-endian UTF-16 with a byte order mark, which iconv lacks.
constexpr std::string_view kMarkedUtf16 = "utf-16le-bom";

std::string encoded(std::string text, const std::string& encoding) {
  if (text.empty()) return text;
  if (base::to_lower(encoding) == kMarkedUtf16) return transcoded("\uFEFF" + text, "UTF-8", "UTF-16LE");
  return transcoded(std::move(text), "UTF-8", encoding);
}

std::string decoded(std::string bytes, const std::string& encoding) {
  const std::string name = base::to_lower(encoding) == kMarkedUtf16 ? "utf-16" : base::to_lower(encoding);
  // Almost any bytes are valid UTF-16, so without its mark the file was saved in something else.
  const bool unmarked = name == "utf-16" && !bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF");
  return unmarked ? bytes : transcoded(std::move(bytes), name, "UTF-8");
}

}  // namespace

Conversion::Conversion(ObjectStore& objects, const Entries& files, LfsStore lfs, bool autocrlf)
    : Conversion(objects, Attributes(files, [&](const auto& id) { return objects.read("blob", id); }),
                 std::move(lfs), autocrlf) {}

Conversion::Conversion(ObjectStore& objects, Attributes attributes, LfsStore lfs, bool autocrlf)
    : objects_(objects), attributes_(std::move(attributes)), lfs_(std::move(lfs)), autocrlf_(autocrlf) {}

std::string Conversion::filter(const std::string& path) const {
  const std::string name = attributes_.of(path).filter;
  return name == kAttributeSet || name == kAttributeUnset ? "" : name;
}

Content Conversion::for_work_tree(const std::string& path, const Entry& entry, Content blob) const {
  if (!entry.regular()) return blob;
  const AttributeValues values = attributes_.of(path);
  if (values.filter == "lfs") {
    const auto pointer = LfsPointer::parse(blob);
    return pointer && !lfs_.does_without(*pointer) ? lfs_.read(*pointer, path) : blob;
  }
  if (values.ident == kAttributeSet)
    blob = with_ident(std::move(blob).whole(), "$Id: " + entry.id + " $", true);
  const LineEnds ends = line_ends(values, false);
  const auto guessed_wrong = [&] { return ends.guessed && (has_crlf(blob) || looks_binary(blob)); };
  if (ends.crlf && !guessed_wrong()) blob = with_line_ends(std::move(blob), "\r\n");
  if (values.encoding.empty()) return blob;
  return encoded(std::move(blob).whole(), values.encoding);
}

Content Conversion::blob_of(const std::string& path, FileContent file, const std::optional<Entry>& previous,
                            bool keep) const {
  Content bytes = std::move(file.bytes);
  if (file.mode == Mode::link) return bytes;
  const AttributeValues values = attributes_.of(path);
  const LineEnds ends = line_ends(values, autocrlf_);
  if (values.filter != "lfs" && !values.encoding.empty())
    bytes = decoded(std::move(bytes).whole(), values.encoding);
  if (values.filter != "lfs" && values.ident != kAttributeSet && !(ends.text && has_crlf(bytes)))
    return bytes;

  // A file that was committed against its attributes stays as it is until it is really edited.
  const bool had_blob = previous && previous->regular();
  if (had_blob && objects_.id_of("blob", bytes) == previous->id) return bytes;
  if (values.filter == "lfs") {
    if (bytes.size() == 0 || LfsPointer::parse(bytes)) return bytes;
    return (keep ? lfs_.write(bytes) : LfsPointer::of(bytes)).text();
  }
  const auto was_stored_with_crlf = [&] {
    const Content before = had_blob ? objects_.open("blob", previous->id) : Content();
    return has_crlf(before) && !looks_binary(before);
  };
  const auto guessed_wrong = [&] { return ends.guessed && (looks_binary(bytes) || was_stored_with_crlf()); };
  if (ends.text && has_crlf(bytes) && !guessed_wrong()) bytes = with_line_ends(std::move(bytes), "\n");
  if (values.ident != kAttributeSet) return bytes;
  return with_ident(std::move(bytes).whole(), "$Id$", false);
}

Entry Conversion::identify(const std::string& path, FileContent file,
                           const std::optional<Entry>& previous) const {
  const Mode mode = file.mode;
  return {mode, objects_.id_of("blob", blob_of(path, std::move(file), previous, false))};
}

Entry Conversion::store(const std::string& path, FileContent file,
                        const std::optional<Entry>& previous) const {
  const Mode mode = file.mode;
  const Content blob = blob_of(path, std::move(file), previous, true);
  if (previous && previous->id == objects_.id_of("blob", blob)) return {mode, previous->id};
  return {mode, objects_.write("blob", blob)};
}

}  // namespace bulkhead::clone
