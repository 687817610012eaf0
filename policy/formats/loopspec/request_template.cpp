#include "policy/formats/loopspec/request_template.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "base/json.h"

namespace bulkhead::policy::loopspec {
namespace {

constexpr std::string_view kUrlPunctuation = ":/?#[]@!$&'()*+,;=%";

std::string percent_encoded(std::string_view text, std::string_view kept = "") {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain =
        std::isalnum(byte) != 0 || std::string_view("-._~").find(letter) != std::string_view::npos;
    const bool keep = plain || kept.find(letter) != std::string_view::npos;
    encoded += keep ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

bool comes_from_operator(const Expression& hole) {
  return std::ranges::all_of(hole.references(), [](const Reference& reference) {
    return reference.front() == "inputs" || reference.front() == "env";
  });
}

// A value that starts the URL is its base. Before the query, the operator's values may have parts too, as
// `owner/name` has. Any other value is one part.
std::string render_url(const Template& url, const Scope& scope) {
  const std::string filled = url.fill([&](std::string_view before, const Expression& hole) {
    std::string value = hole.evaluate(scope).text();
    const bool in_query = before.find_first_of("?#") != std::string_view::npos;
    if (base::trim(before).empty() || (!in_query && comes_from_operator(hole))) return value;
    if (!in_query && (value == "." || value == ".."))
      throw Error("`" + value + "` can't be part of a URL's path");
    return percent_encoded(value);
  });
  std::string encoded = percent_encoded(base::trim(filled), kUrlPunctuation);
  const std::string start = base::to_lower(encoded.substr(0, 8));
  if (!start.starts_with("http://") && !start.starts_with("https://"))
    throw Error("the URL does not start with http:// or https://");
  return encoded;
}

// Follows JSON text as it grows, to know whether it has stopped inside a string.
class JsonStrings {
 public:
  bool open_after(std::string_view text) {
    for (; read_ < text.size(); ++read_) {
      if (text[read_] == '"') open_ = !open_;
      if (text[read_] == '\\') ++read_;
    }
    return open_;
  }

 private:
  std::size_t read_ = 0;
  bool open_ = false;
};

std::string render_text_body(const Template& body, std::string_view content_type, const Scope& scope) {
  const std::string_view start = base::trim(body.pieces.front());
  const bool typed_json = content_type.find("json") != std::string_view::npos;
  const bool json =
      typed_json || start.starts_with('{') || start.starts_with("[\"") || start.starts_with("[{");
  const bool form = content_type.find("x-www-form-urlencoded") != std::string_view::npos;
  JsonStrings strings;
  return body.fill([&](std::string_view before, const Expression& hole) {
    const Value value = hole.evaluate(scope);
    // A value may be the whole body, but only the operator's may be the first fields of a form.
    const bool whole = body.holes.size() == 1 && base::trim(body.pieces.back()).empty();
    if (before.empty() && (!form || whole || comes_from_operator(hole)) &&
        !(typed_json && value.is(Value::Kind::list)))
      return value.text();
    if (form) return percent_encoded(value.text());
    if (!json) return value.text();
    if (strings.open_after(before)) {
      const std::string quoted = base::to_text(value.text());
      return quoted.substr(1, quoted.size() - 2);
    }
    // Templates store numbers as text, and one JSON value in the place of one changes nothing around it.
    const bool is_json = value.is(Value::Kind::text) && base::parse_json(value.text());
    return is_json ? value.text() : base::to_text(value.json());
  });
}

}  // namespace

HttpRequest RequestTemplate::render(const Scope& scope) const {
  HttpRequest request{.method = method, .url = render_url(url, scope)};
  for (const auto& [name, text] : headers) {
    const std::string& value = request.headers[name] = std::string(base::trim(text.render(scope)));
    if (std::ranges::any_of(value,
                            [](unsigned char byte) { return byte != '\t' && std::iscntrl(byte) != 0; }))
      throw Error("the header " + name + " can't hold a line break or a control character");
  }
  if (!body) return request;
  if (body->text) {
    const auto type = request.headers.find("content-type");
    request.body = render_text_body(*body->text,
                                    type == request.headers.end() ? "" : base::to_lower(type->second), scope);
  } else {
    request.body = base::to_text(body->evaluate(scope).json());
  }
  request.headers.try_emplace("content-type", body->text ? "text/plain;charset=UTF-8" : "application/json");
  return request;
}

}  // namespace bulkhead::policy::loopspec
