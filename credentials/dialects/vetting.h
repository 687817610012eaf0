#pragma once

// What the dialects share for vetting a request. Each check throws Unacceptable.

#include <initializer_list>
#include <map>
#include <span>
#include <string_view>

#include "base/json_fwd.h"
#include "credentials/dialects/dialect.h"
#include "credentials/dialects/strict_json.h"

namespace bulkhead::credentials {

using Names = std::initializer_list<std::string_view>;

// Bounds, in tokens, for input whose size in the request says little about its cost.
inline constexpr std::uint64_t kToolPreambleTokens = 1'000;
inline constexpr std::uint64_t kBuiltInToolTokens = 5'000;
inline constexpr std::uint64_t kImageTokens = 10'000;
// OpenAI takes up to 30,000 patches without scaling them down, at 1.2 tokens each.
inline constexpr std::uint64_t kUnscaledImageTokens = 37'000;

bool is_one_of(std::string_view name, Names names);

// One request, while it is vetted. The conversation comes last.
struct Inspection {
  const Permissions& permissions;
  Demand demand;
  // The size of each tool's definition, which a reference to its name brings into the prompt.
  std::map<std::string, std::uint64_t, std::less<>> tool_bytes;
  bool met_unbounded = false;
  std::uint64_t unpacked_bytes = 0;  // of all its PDFs

  // Of the part that is being vetted.
  Load& load() { return demand.items.empty() ? demand.frame : demand.items.back(); }
  void next_item() { demand.items.emplace_back(); }
};

// `what` is the kind of thing, such as "tool type"; `name` is the request's own, untrusted, word for it.
[[noreturn]] void refuse(std::string_view what, std::string_view name);

// For a field that the dialect doesn't know. It is noted as dropped, unless it is one of `refused` or makes
// some gateway fetch or bill more: the agent must learn that it did not get what those ask for.
void drop_field(std::string_view name, Names refused, Demand& demand);
// Leaves the body with the `known` members at most.
void keep_fields(base::Json& body, Names known, Names refused, Demand& demand);
// For a type of tool that the dialect doesn't know. The operator can admit any that is not known to run at
// the provider.
void vet_unknown_tool(std::string_view type, const base::Json& tool, Inspection& inspection);
// For a value whose form is unknown. Whatever is named like a link must be inline data.
void vet_foreign(const base::Json& value, Inspection& inspection);
// For a block of a type that the dialect doesn't know, which only the provider may have made.
void vet_echo(std::string_view what, std::string_view type, const base::Json& block,
              const Inspection& inspection);
// The `type` of an object, or `absent`. All its keys must be lower-case ASCII, because some parsers read
// "TYPE" as "type".
std::string_view type_of(const base::Json& object, std::string_view absent = "");
// A member that must be absent, null or one of these strings.
void allow_values(const base::Json& object, std::string_view name, Names values);
// A member that must be absent, null or false.
void require_off(const base::Json& object, std::string_view name);
// A member that must be absent, null or 1.
void require_single(const base::Json& object, std::string_view name);
// A member that must be absent, null or a list of this one string.
void require_only(const base::Json& object, std::string_view name, const char* element);
// The elements of a member that must be absent, null, a string (which has none) or an array.
std::span<const base::Json> elements(const base::Json& object, std::string_view name);
// A member that must be absent, null or a positive whole number.
std::optional<std::uint64_t> output_limit(const base::Json& object, std::string_view name);

// The media type decides whether it is an image, since gateways also take a PDF in an image's place.
void count_media(std::string_view media_type, std::string_view encoded, Inspection& inspection,
                 std::uint64_t image_tokens = kImageTokens);
// A member that must be a data: URL, so that the provider has nothing to fetch.
void count_inline_url(const base::Json& object, std::string_view name, Inspection& inspection);

bool is_model_name(std::string_view name);

}  // namespace bulkhead::credentials
