#include "credentials/conversations.h"

#include <algorithm>

#include "base/crypto.h"
#include "credentials/dialects/vetting.h"

namespace bulkhead::credentials {
namespace {

using base::Json;

// For the role markers and preamble that a provider puts around even the shortest prompt.
constexpr std::uint64_t kFramingTokens = 100;
// Enough for each of many sub-agents to find its last call.
constexpr std::size_t kMostRemembered = 256;
constexpr std::size_t kMostFrameParts = 1024;
// The hosts behind a router may count one text a little differently.
constexpr std::uint64_t kMarginDivisor = 100;
constexpr double kUsualTokensPerByte = 0.3;

// Agents move these to the newest message with each call, and the model never reads them.
bool is_cache_marker(std::string_view name) {
  return name == "cache_control" || name == "prompt_cache_breakpoint";
}

// To carry such a marker, a text becomes a list of one block, and afterwards a text again.
bool is_wrapped_text(const Json& content) {
  if (!content.is_array() || content.size() != 1 || text_of(content[0], "type") != "text") return false;
  const auto is_plain = [](const auto& field) {
    return is_cache_marker(field.first) || field.first == "type" || field.first == "text";
  };
  return member(content[0], "text").is_string() &&
         std::ranges::all_of(content[0].get_ref<const Json::object_t&>(), is_plain);
}

// A message or a block as text, less its markers. Any deeper, a member of that name is data, and counts.
void write_part(const Json& part, std::string& out) {
  if (!part.is_object()) return write_afresh(part, out);
  out += '{';
  for (const auto& [name, value] : part.get_ref<const Json::object_t&>()) {
    if (is_cache_marker(name)) continue;
    write_afresh(name, out);
    out += ':';
    if (name != "content" || !value.is_array()) {
      write_afresh(value, out);
    } else if (is_wrapped_text(value)) {
      write_afresh(member(value[0], "text"), out);
    } else {
      out += '[';
      for (const Json& block : value) write_part(block, out);
      out += ']';
    }
    out += ',';
  }
  out += '}';
}

// With other values of these, a provider may count what it left out before, or count it differently.
std::string reading_of(const VettedRequest& request) {
  const Json& body = request.body;
  Json settings = Json::array({request.model, request.route->path, member(member(body, "thinking"), "type"),
                               member(member(body, "generationConfig"), "mediaResolution")});
  for (const char* name : {"context_management", "reasoning", "tool_choice", "toolConfig", "provider"})
    settings.push_back(member(body, name));
  std::string text = write_afresh(settings);
  for (const auto& [name, value] : request.headers) {
    if (name == "anthropic-beta") text += value;
  }
  return text;
}

std::uint64_t tokens_of(std::size_t bytes, const Load& load, const Price& price) {
  return bytes - std::min<std::uint64_t>(bytes, load.encoded_bytes) + load.extra_tokens +
         load.images * price.image_surcharge;
}

void add_field(const std::string& name, const Json& value, std::vector<Outline::Part>& frame) {
  const auto add = [&](const std::string& text) {
    frame.push_back({base::Hasher().update(text).raw(), text.size()});
  };
  if (!value.is_array() || value.size() > kMostFrameParts / 2 || !is_one_of(name, {"tools", "system"})) {
    return add(name + ':' + write_afresh(value));
  }
  for (const Json& element : value) {
    std::string text = name + ':';
    write_part(element, text);
    add(text);
  }
}

void add_up(const Outline::Part& part, Forecast& sum) {
  sum.most += part.tokens;
  sum.unbounded = sum.unbounded || part.unbounded;
}

// The parts from the item at `first` on, and those of the frame that are not `known`.
Forecast bound_beyond(const Outline& request, std::size_t first, std::multiset<std::string> known) {
  Forecast sum;
  add_up(request.added, sum);
  for (std::size_t index = first; index < request.items.size(); ++index) add_up(request.items[index], sum);
  for (const Outline::Part& part : request.frame) {
    if (!known.extract(part.hash)) add_up(part, sum);
  }
  return sum;
}

// If the provider cached the earlier call, it probably reads that and treats the rest as it did then.
Usage likely_after(const Usage& earlier, std::uint64_t tokens) {
  if (earlier.uncached == earlier.input()) return {.uncached = tokens};
  Usage likely{.cache_read = earlier.input()};
  std::uint64_t& rest = earlier.cache_write_1h > 0 ? likely.cache_write_1h
                        : earlier.cache_write > 0  ? likely.cache_write
                                                   : likely.uncached;
  rest = tokens - earlier.input();
  return likely;
}

}  // namespace

Outline::Outline(const VettedRequest& request, const Price& price) : model_capacity(price.max_input) {
  Load around = request.demand.frame;
  base::Hasher chain;
  chain.update(reading_of(request));
  for (const auto& [name, value] : request.body.get_ref<const Json::object_t&>()) {
    if (name != dialect_of(*request.route).conversation || !value.is_array()) {
      add_field(name, value, frame);
      continue;
    }
    std::string text;
    for (const Json& item : value) {
      const Load& load = request.demand.items.at(items.size());
      text.clear();
      write_part(item, text);
      // A reference weighs more once its tool's definition has grown.
      chain.update(std::to_string(load.extra_tokens) + ':');
      items.push_back({chain.update(text).raw(), tokens_of(text.size(), load, price), load.unbounded});
    }
  }
  // Gemini also takes one item in place of a list.
  for (std::size_t index = items.size(); index < request.demand.items.size(); ++index)
    around += request.demand.items[index];
  added = {.tokens = tokens_of(0, around, price) + kFramingTokens, .unbounded = around.unbounded};
}

const Conversations::Counted* Conversations::longest_beginning(const Outline& request) const {
  const Counted* longest = nullptr;
  for (const Counted& earlier : latest_) {
    if (earlier.items > request.items.size() || request.items[earlier.items - 1].hash != earlier.hash)
      continue;
    if (longest == nullptr || earlier.items >= longest->items) longest = &earlier;
  }
  return longest;
}

Forecast Conversations::forecast(const Outline& request) const {
  const Forecast whole = bound_beyond(request, 0, {});
  const auto bytes = static_cast<double>(whole.most);
  Forecast forecast = whole;
  forecast.likely = {.uncached = static_cast<std::uint64_t>(bytes * kUsualTokensPerByte)};
  if (const Counted* earlier = longest_beginning(request)) {
    const std::uint64_t counted = earlier->usage.input();
    forecast = bound_beyond(request, earlier->items, earlier->frame);
    forecast.most += counted + counted / kMarginDivisor;
    // The bytes are the tighter bound if the frame has shrunk, and no bound if the provider counted more.
    if (!whole.unbounded && counted <= earlier->bound) forecast.most = std::min(forecast.most, whole.most);
    const auto scaled = static_cast<std::uint64_t>(bytes * static_cast<double>(counted) /
                                                   static_cast<double>(earlier->bound));
    forecast.likely = likely_after(earlier->usage, std::max(counted, std::min(scaled, forecast.most)));
  }
  if (forecast.unbounded) forecast.most = std::max(forecast.most, request.model_capacity);
  return forecast;
}

void Conversations::remember(const Outline& request, const Usage& usage) {
  if (request.items.empty() || usage.input() == 0) return;
  Counted counted{
      request.items.size(), request.items.back().hash, {}, bound_beyond(request, 0, {}).most, usage};
  for (const Outline::Part& part : request.frame) counted.frame.insert(part.hash);
  if (latest_.size() == kMostRemembered) latest_.pop_front();
  latest_.push_back(std::move(counted));
}

}  // namespace bulkhead::credentials
