#pragma once

// What the dialects share for reading a reply. Each function accepts any JSON.

#include <span>
#include <string>
#include <string_view>

#include "base/json_fwd.h"
#include "credentials/dialects/dialect.h"

namespace bulkhead::credentials {

// Usage as both OpenAI APIs give it, where the input count includes the cached parts.
void read_inclusive_usage(const base::Json& usage, const std::string& input, const std::string& output,
                          Reading& reading);
// What a gateway such as OpenRouter says that the call cost.
void read_stated_cost(const base::Json& usage, Reading& reading);
// Notes a block of a type that the dialect doesn't know, so that the agent may send it back.
void note_echo(const base::Json& block, Reading& reading);
// The elements of a member, if it is an array.
std::span<const base::Json> listed(const base::Json& object, std::string_view name);
void read_model(const base::Json& object, std::string_view name, Reading& reading);
// Notes the error that an event or a reply reports, if any.
void read_error(const base::Json& object, Reading& reading);

// Whether an HTTP status tells of trouble that passes by itself.
bool is_outage(int status);

}  // namespace bulkhead::credentials
