#include "runner/receipt/endorsement.h"

#include <fcntl.h>

#include <algorithm>
#include <stdexcept>

#include "base/crypto.h"
#include "runner/receipt/envelope.h"
#include "runner/receipt/statement.h"
#include "runner/record/field.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kLargestEndorsement = 1 << 20;

base::Json file_subject(const base::Path& file) {
  if (!is_regular_file(file))
    throw std::invalid_argument("pins " + file.filename().string() + ", which is missing");
  const base::Fd in = base::open_file(file, O_RDONLY);
  base::Hasher hasher;
  std::string block(1 << 16, '\0');
  while (const auto count =
             base::checked(file.native(), [&] { return ::read(in.get(), block.data(), block.size()); })) {
    hasher.update({block.data(), static_cast<std::size_t>(count)});
  }
  return subject(file.filename().string(), "sha256", hasher.hex());
}

}  // namespace

std::string endorse(const base::Path& dir, const base::Strings& files, std::string_view type,
                    const base::Json& predicate, const SigningKey& key) {
  base::Json subjects = base::Json::array();
  for (const auto& file : files) subjects.push_back(file_subject(dir / file));
  return sign_envelope(statement_text(subjects, type, predicate), key);
}

Endorsement check_endorsement(const base::Path& envelope, const base::Strings& files, std::string_view type,
                              std::span<const PublicKey> trusted) {
  Endorsement result;
  try {
    if (!is_regular_file(envelope)) return {.fault = "is missing"};
    const OpenedEnvelope opened = open_envelope(base::read_file(envelope, kLargestEndorsement), trusted);
    if (!opened.fault.empty()) return {.fault = opened.fault};
    result.signer = opened.signer;
    const base::Json document = base::parse_json(opened.statement).value_or(base::Json());
    const Field statement(document);
    if (statement["predicateType"].text() != type)
      throw std::invalid_argument("is of another kind or version");
    result.predicate = statement["predicate"].json();
    for (const auto& file : files) {
      const base::Json now = file_subject(envelope.parent_path() / file);
      if (std::ranges::none_of(statement["subject"].items(),
                               [&](Field pinned) { return pinned.json() == now; }))
        throw std::invalid_argument("was signed for another " + file + " than the one here");
    }
  } catch (const std::invalid_argument& error) {
    result.fault = error.what();
  } catch (const std::exception& error) {
    result.fault = std::string("can't be read: ") + error.what();
  }
  return result;
}

}  // namespace bulkhead::runner
