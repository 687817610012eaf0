#include "runner/scan/credentials.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cctype>

#include "base/text.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kMostOfAForm = 1000;
constexpr std::size_t kLongestToken = 512;

struct TokenForm {
  std::string_view kind;
  std::string_view prefix;
  std::size_t least;  // characters after the prefix
};

constexpr auto kTokenForms = std::to_array<TokenForm>({
    {"an Anthropic key", "sk-ant-", 32},    {"an OpenRouter key", "sk-or-", 32},
    {"an OpenAI key", "sk-proj-", 32},      {"an OpenAI key", "sk-svcacct-", 32},
    {"an OpenAI key", "sk-admin-", 32},     {"an AWS access key", "AKIA", 16},
    {"an AWS access key", "ASIA", 16},      {"a Google API key", "AIza", 35},
    {"a Google access token", "ya29.", 32}, {"a GitHub token", "ghp_", 36},
    {"a GitHub token", "gho_", 36},         {"a GitHub token", "ghs_", 36},
    {"a GitHub token", "ghu_", 36},         {"a GitHub token", "ghr_", 36},
    {"a GitHub token", "github_pat_", 40},  {"a GitLab token", "glpat-", 20},
    {"a Slack token", "xoxb-", 24},         {"a Slack token", "xoxp-", 24},
    {"a Stripe key", "sk_live_", 20},       {"a Stripe key", "rk_live_", 20},
    {"an npm token", "npm_", 36},           {"a PyPI token", "pypi-AgE", 40},
    {"a Hugging Face token", "hf_", 34},
});

bool is_token_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-';
}

// A placeholder repeats itself or says what it is, and a name in code is made of words.
bool looks_random(std::string_view body) {
  constexpr std::size_t kLeastVariety = 10;
  std::bitset<256> used;
  for (const char c : body) used.set(static_cast<unsigned char>(c));
  const auto has = [&](std::string_view set) { return body.find_first_of(set) != std::string_view::npos; };
  const bool is_words =
      has("_-") && !(has("0123456789") && has("ABCDEFGHIJKLMNOPQRSTUVWXYZ")) && body.size() < 64;
  return used.count() >= kLeastVariety && !is_words &&
         base::to_lower(body).find("example") == std::string::npos;
}

void find_tokens(std::string_view text, const TokenForm& form, std::vector<CredentialSighting>& found) {
  std::size_t count = 0;
  for (std::size_t at = 0;
       count < kMostOfAForm && (at = text.find(form.prefix, at)) != std::string_view::npos;
       at += form.prefix.size()) {
    if (at > 0 && is_token_character(text[at - 1])) continue;
    const std::string_view rest = text.substr(at + form.prefix.size(), kLongestToken);
    const std::string_view body(rest.begin(), std::ranges::find_if_not(rest, is_token_character));
    if (body.size() < form.least || !looks_random(body)) continue;
    found.push_back({form.kind, text.substr(at, form.prefix.size() + body.size())});
    ++count;
  }
}

// The heading alone is in every program that reads such keys, so key material must follow it.
void find_private_keys(std::string_view text, std::vector<CredentialSighting>& found) {
  constexpr std::string_view kHeadingEnd = "PRIVATE KEY-----";
  constexpr std::size_t kMaterial = 60;
  std::size_t count = 0;
  for (std::size_t at = 0;
       count < kMostOfAForm && (at = text.find(kHeadingEnd, at)) != std::string_view::npos;
       at += kHeadingEnd.size()) {
    const std::string_view before =
        text.substr(at - std::min<std::size_t>(at, 24), std::min<std::size_t>(at, 24));
    const std::string_view after = text.substr(at + kHeadingEnd.size(), 4 * kMaterial);
    std::size_t run = 0;
    const auto ends_material = [&](char c) {
      run = std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '+' || c == '/' ? run + 1 : 0;
      return run >= kMaterial;
    };
    if (before.find("BEGIN ") == std::string_view::npos || std::ranges::none_of(after, ends_material))
      continue;
    const std::string_view key = text.substr(at, kHeadingEnd.size() + after.size());
    found.push_back({"a private key", key.substr(0, key.find("-----END"))});
    ++count;
  }
}

}  // namespace

std::vector<CredentialSighting> find_credentials(std::string_view text) {
  std::vector<CredentialSighting> found;
  for (const TokenForm& form : kTokenForms) find_tokens(text, form, found);
  find_private_keys(text, found);
  return found;
}

}  // namespace bulkhead::runner
