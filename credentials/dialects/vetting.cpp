#include "credentials/dialects/vetting.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/crypto.h"
#include "base/json.h"
#include "credentials/dialects/pdf_extent.h"

namespace bulkhead::credentials {
namespace {

constexpr std::size_t kLongestModelName = 200;
constexpr std::size_t kLongestQuotedName = 48;

constexpr std::size_t kMostDroppedNames = 16;
// Providers show the model each page as an image, which they scale down.
constexpr std::uint64_t kPageTokens = 5'000;

bool is_lower_or_digit(char c) {
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
}

void require_object(const base::Json& value) {
  if (!value.is_object()) throw Unacceptable("the request has another value where an object belongs");
}

// Names go into the log, which holds no bodies.
std::string_view quotable(std::string_view name) {
  return name.size() <= kLongestQuotedName && is_model_name(name) ? name : "?";
}

bool runs_at_provider(std::string_view tool_type) {
  std::string type = base::to_lower(tool_type);
  std::erase(type, '_');
  const Names marks = {"websearch",   "webfetch",   "codeexecution", "codeinterpreter", "mcp",
                       "filesearch",  "toolsearch", "advisor",       "imagegeneration", "programmatictool",
                       "openrouter:", "urlcontext", "googlesearch",  "googlemaps",      "retrieval",
                       "aisearch"};
  return std::ranges::any_of(marks,
                             [&](std::string_view mark) { return type.find(mark) != std::string::npos; });
}

void count_document(std::string_view encoded, Inspection& inspection) {
  // One such file already reserves all that the model can read, and measuring takes time.
  const auto file = inspection.met_unbounded ? std::nullopt : base::from_base64(encoded);
  const auto extent = file ? measure_pdf(*file) : std::nullopt;
  Load& load = inspection.load();
  constexpr std::uint64_t kMostUnpackedBytes = 32 << 20;
  inspection.demand.has_pdf = true;
  inspection.unpacked_bytes += extent ? extent->unpacked_bytes : 0;
  if (extent && inspection.unpacked_bytes <= kMostUnpackedBytes) {
    load.images += extent->pages;
    load.extra_tokens += extent->pages * kPageTokens + extent->text_bytes;
  } else {
    load.unbounded = inspection.met_unbounded = true;
  }
}

}  // namespace

Load& Load::operator+=(const Load& other) {
  extra_tokens += other.extra_tokens;
  encoded_bytes += other.encoded_bytes;
  images += other.images;
  unbounded = unbounded || other.unbounded;
  return *this;
}

bool is_one_of(std::string_view name, Names names) {
  return std::ranges::find(names, name) != names.end();
}

bool is_model_name(std::string_view name) {
  const auto fits = [](char c) {
    return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z') ||
           std::string_view("._-:/@~[]").find(c) != std::string_view::npos;
  };
  return !name.empty() && name.size() <= kLongestModelName && std::ranges::all_of(name, fits);
}

void refuse(std::string_view what, std::string_view name) {
  throw Unacceptable(fmt::format(
      "the {} '{}' is refused: it may make the provider fetch, store or charge what can't be audited", what,
      quotable(name)));
}

void drop_field(std::string_view name, Names refused, Demand& demand) {
  if (is_one_of(name, refused) || is_one_of(name, {"plugins", "web_search_options", "mcp_servers", "models",
                                                   "preset", "api_base", "base_url"})) {
    refuse("field", name);
  }
  if (demand.dropped.size() < kMostDroppedNames) demand.dropped.emplace_back(quotable(name));
}

void keep_fields(base::Json& body, Names known, Names refused, Demand& demand) {
  require_object(body);
  base::Json::object_t kept;
  kept.reserve(known.size());
  for (auto& [name, value] : body.get_ref<base::Json::object_t&>()) {
    if (is_one_of(name, known)) {
      kept.emplace_back(name, std::move(value));
    } else if (!value.is_null()) {
      drop_field(name, refused, demand);
    }
  }
  body = std::move(kept);
}

void vet_unknown_tool(std::string_view type, const base::Json& tool, Inspection& inspection) {
  if (runs_at_provider(type) || quotable(type) != type) refuse("tool type", type);
  if (std::ranges::count(inspection.permissions.tool_types, type) == 0) {
    const std::string flag = fmt::format("--allow-tool-type {}", type);
    throw Unacceptable(
        fmt::format("the tool type '{}' is unknown, and might run at the provider; if the agent "
                    "runs it, the operator can admit it with {}",
                    type, flag),
        403, flag);
  }
  vet_foreign(tool, inspection);
  inspection.load().extra_tokens += kBuiltInToolTokens;
}

void vet_foreign(const base::Json& value, Inspection& inspection) {
  if (!value.is_structured()) return;
  for (auto inner = value.begin(); inner != value.end(); ++inner) {
    if (value.is_object() && inner->is_string()) {
      const std::string name = base::to_lower(inner.key());
      if (name.ends_with("url") || name.ends_with("uri") || name == "file_id")
        count_inline_url(value, inner.key(), inspection);
    }
    vet_foreign(*inner, inspection);
  }
}

void vet_echo(std::string_view what, std::string_view type, const base::Json& block,
              const Inspection& inspection) {
  if (!inspection.permissions.echoes.has(block)) refuse(what, type);
}

std::string_view type_of(const base::Json& object, std::string_view absent) {
  require_object(object);
  for (const auto& [name, value] : object.get_ref<const base::Json::object_t&>()) {
    if (!std::ranges::all_of(name, [](char c) { return is_lower_or_digit(c) || c == '_'; })) {
      refuse("field", name);
    }
  }
  return member(object, "type").is_null() ? absent : text_of(object, "type");
}

void allow_values(const base::Json& object, std::string_view name, Names values) {
  if (!member(object, name).is_null() && !is_one_of(text_of(object, name), values)) {
    refuse(name, text_of(object, name));
  }
}

void require_off(const base::Json& object, std::string_view name) {
  const base::Json& value = member(object, name);
  if (!value.is_null() && value != false) refuse("field", name);
}

void require_single(const base::Json& object, std::string_view name) {
  const base::Json& value = member(object, name);
  if (!value.is_null() && value != 1)
    throw Unacceptable(fmt::format("'{}' must be 1: ask once for each answer", name));
}

void require_only(const base::Json& object, std::string_view name, const char* element) {
  const base::Json& value = member(object, name);
  if (!value.is_null() && value != base::Json::array({element})) refuse("value of", name);
}

std::span<const base::Json> elements(const base::Json& object, std::string_view name) {
  const base::Json& value = member(object, name);
  if (value.is_null() || value.is_string()) return {};
  if (!value.is_array()) throw Unacceptable(fmt::format("'{}' must be an array", name));
  return value.get_ref<const base::Json::array_t&>();
}

std::optional<std::uint64_t> output_limit(const base::Json& object, std::string_view name) {
  if (member(object, name).is_null()) return std::nullopt;
  const auto limit = count_of(object, name);
  // Some servers read 0 and -1 as "no limit".
  if (limit.value_or(0) == 0) throw Unacceptable(fmt::format("'{}' must be a positive whole number", name));
  return limit;
}

void count_media(std::string_view media_type, std::string_view encoded, Inspection& inspection,
                 std::uint64_t image_tokens) {
  // Text has fewer tokens than its base64 has bytes.
  if (media_type == "text/plain") return;
  Load& load = inspection.load();
  load.encoded_bytes += encoded.size();
  if (is_one_of(media_type, {"image/png", "image/jpeg", "image/jpg", "image/gif", "image/webp", "image/heic",
                             "image/heif"})) {
    ++load.images;
    load.extra_tokens += image_tokens;
  } else {
    count_document(media_type == "application/pdf" ? encoded : "", inspection);
  }
}

void count_inline_url(const base::Json& object, std::string_view name, Inspection& inspection) {
  constexpr std::string_view kScheme = "data:";
  const std::string_view url = text_of(object, name);
  if (!url.starts_with(kScheme)) refuse("link in", name);
  const bool scaled = is_one_of(text_of(object, "detail"), {"low", "high"});
  count_media(url.substr(0, url.find(';')).substr(kScheme.size()), url.substr(url.find(',') + 1), inspection,
              scaled ? kImageTokens : kUnscaledImageTokens);
}

}  // namespace bulkhead::credentials
