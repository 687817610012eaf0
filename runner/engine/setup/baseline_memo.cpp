#include "runner/engine/setup/baseline_memo.h"

#include <algorithm>
#include <array>

#include "base/system.h"
#include "runner/record/codec.h"

namespace bulkhead::runner {
namespace {

// The date is the one input that no key can hold.
constexpr std::chrono::hours kMemoLifetime{12};
constexpr std::uint64_t kShortestWorthKeepingMs = 500;
constexpr std::uint64_t kMostMemoBytes = 4 << 20;

constexpr std::array kStoredTexts{&records::Step::stdout_, &records::Step::stderr_, &records::Step::tests};

}  // namespace

BaselineMemo::BaselineMemo(const base::Path& product, std::string key)
    : file_(product / "baseline.json"), key_(std::move(key)) {}

std::optional<records::Step> BaselineMemo::recall(Outputs& outputs, const Mask& mask) const {
  records::Step check;
  base::Strings texts;
  try {
    const base::Json memo = load_json(file_);
    codec::read(Field(memo)["step"], check);
    for (const std::string& text : Field(memo)["texts"].texts())
      texts.push_back(base::from_base64(text).value());
  } catch (const std::exception&) {
    return std::nullopt;  // missing, damaged or of a later release: the check can always be run instead
  }
  if (!check.reused || check.reused->inputs_sha256 != key_ || texts.size() != kStoredTexts.size())
    return std::nullopt;
  const auto made = base::parse_timestamp(check.reused->made);
  const auto now = std::chrono::system_clock::now();
  if (!made || *made > now || now - *made >= kMemoLifetime) return std::nullopt;
  for (std::size_t at = 0; at < texts.size(); ++at) {
    const std::optional<records::StoredText>& then = check.*kStoredTexts.at(at);
    // This run may know a secret that the other did not.
    if (std::ranges::any_of(mask.values(), [&](const Mask::Value& value) {
          return texts[at].find(value.text) != std::string::npos;
        }))
      return std::nullopt;
    Capture masked(kMostMemoBytes);
    masked.feed(texts[at]);
    if (masked.truncated()) return std::nullopt;
    const std::optional<records::StoredText> stored = outputs.store(masked);
    if (stored.has_value() != then.has_value() || (stored && then && stored->sha256 != then->sha256))
      return std::nullopt;
  }
  return check;
}

void BaselineMemo::keep(const records::Step& check, const RunDir& run) const {
  const auto is_too_long = [&](auto member) {
    const std::optional<records::StoredText>& text = check.*member;
    return text && (text->whole || text->bytes > kMostMemoBytes);
  };
  if (check.ending != zones::Ending::exited || !check.explanation.empty() || !check.tests ||
      check.duration_ms < kShortestWorthKeepingMs || std::ranges::any_of(kStoredTexts, is_too_long))
    return;
  records::Step step = check;
  step.reused = {.run_id = run.id(), .made = base::timestamp(), .inputs_sha256 = key_};
  // Read with no mask, so that no masked value is put back.
  const Outputs masked(run);
  base::Strings texts;
  for (const auto member : kStoredTexts) texts.push_back(base::to_base64(masked.load(check.*member)));
  try {
    store_json(file_, {{"step", codec::to_json(step)}, {"texts", texts}});
  } catch (const std::system_error&) {
    return;  // the product has been removed meanwhile
  }
}

}  // namespace bulkhead::runner
