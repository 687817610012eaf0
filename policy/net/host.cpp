#include "policy/net/host.h"

#include <idn2.h>
#include <libpsl.h>

#include <algorithm>
#include <memory>

#include "base/text.h"

namespace bulkhead::policy {
namespace {

constexpr std::size_t kMaxNameBytes = 253;
constexpr std::size_t kMaxLabelBytes = 63;

std::optional<std::string> ascii_name(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return base::to_lower(text);
  if (text.size() > 4 * kMaxNameBytes || text.find('\0') != std::string_view::npos) return std::nullopt;
  char* converted = nullptr;
  const int status =
      ::idn2_to_ascii_8z(std::string(text).c_str(), &converted, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL);
  const std::unique_ptr<char, void (*)(void*)> owner(converted, ::idn2_free);
  if (status != IDN2_OK) return std::nullopt;
  return converted;
}

bool is_label(std::string_view label) {
  const auto fits = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
  };
  return !label.empty() && label.size() <= kMaxLabelBytes && std::ranges::all_of(label, fits);
}

// Resolvers read a name that ends in such a label as an address.
bool is_numeric_label(std::string_view label) {
  const bool hex = label.starts_with("0x");
  return label.find_first_not_of(hex ? "0123456789abcdef" : "0123456789", hex ? 2 : 0) ==
         std::string_view::npos;
}

}  // namespace

std::optional<Host> Host::parse(std::string_view text) {
  const auto literal = [](std::string_view digits) -> std::optional<Host> {
    if (const auto address = Address::parse(digits)) return Host(*address);
    return std::nullopt;
  };
  if (text.starts_with('[') && text.ends_with(']') && text.find(':') != std::string_view::npos) {
    return literal(text.substr(1, text.size() - 2));
  }
  auto name = ascii_name(text);
  if (!name) return std::nullopt;
  if (name->ends_with('.')) name->pop_back();
  const auto labels = base::split(*name, '.');
  if (name->empty() || name->size() > kMaxNameBytes || name->starts_with('-')) return std::nullopt;
  if (!std::ranges::all_of(labels, is_label)) return std::nullopt;
  if (is_numeric_label(labels.back())) return literal(*name);
  return Host(std::move(*name));
}

std::string Host::text() const {
  return address_ && !address_->is_v4() ? "[" + name_ + "]" : name_;
}

bool Host::is_beneath(const Host& parent) const {
  return !address_ && name_.size() > parent.name_.size() && name_.ends_with(parent.name_) &&
         name_[name_.size() - parent.name_.size() - 1] == '.';
}

bool Host::is_public_suffix() const {
  // The list can also make every child of a name a suffix, as it does for compute.amazonaws.com.
  return ::psl_is_public_suffix(::psl_builtin(), name_.c_str()) != 0 ||
         ::psl_is_public_suffix(::psl_builtin(), ("any-child." + name_).c_str()) != 0;
}

std::optional<Endpoint> Endpoint::parse(std::string_view text, std::uint16_t default_port) {
  std::optional<std::uint16_t> port = default_port;
  if (const auto colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    port = base::parse_number<std::uint16_t>(text.substr(colon + 1));
    text = text.substr(0, colon);
  }
  auto host = Host::parse(text);
  if (!host || port.value_or(0) == 0) return std::nullopt;
  return Endpoint{std::move(*host), *port};
}

std::string Endpoint::text(std::uint16_t implied_port) const {
  return port == implied_port ? host.text() : host.text() + ":" + std::to_string(port);
}

std::optional<Url> Url::parse(std::string_view text) {
  const auto scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos) return std::nullopt;
  const std::string scheme = base::to_lower(text.substr(0, scheme_end));
  if (scheme != "http" && scheme != "https") return std::nullopt;
  text.remove_prefix(scheme_end + 3);

  std::string_view authority = text.substr(0, text.find_first_of("/?#"));
  std::string target(text.substr(authority.size()));
  if (!target.starts_with('/')) target.insert(0, 1, '/');
  std::string userinfo;
  if (const auto at = authority.rfind('@'); at != std::string_view::npos) {
    userinfo = authority.substr(0, at);
    authority.remove_prefix(at + 1);
  }
  const bool tls = scheme == "https";
  auto endpoint = Endpoint::parse(authority, default_port(tls));
  if (!endpoint) return std::nullopt;
  return Url{tls, std::move(userinfo), std::move(*endpoint), std::move(target)};
}

std::string Url::text() const {
  return (tls ? "https://" : "http://") + endpoint.text(default_port(tls)) + target;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::uint8_t byte = 0;
    const bool escape = text[at] == '%' && at + 2 < text.size() &&
                        std::from_chars(&text[at + 1], &text[at + 2] + 1, byte, 16).ptr == &text[at + 2] + 1;
    decoded += escape ? static_cast<char>(byte) : text[at];
    if (escape) at += 2;
  }
  return decoded;
}

}  // namespace bulkhead::policy
