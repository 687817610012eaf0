#include "runner/session/lending.h"

#include "clone/loans.h"
#include "policy/halt.h"
#include "runner/record/store.h"
#include "zones/view/entry.h"
#include "zones/view/secrets.h"

namespace bulkhead::runner {
namespace {

[[noreturn]] void refuse_loan(const std::string& given, const std::string& why) {
  throw policy::Halt(policy::HaltReason::credential_scope_invalid, "--mount-ro " + given + ": " + why);
}

void require_nothing_kept_back(const policy::RunSettings& settings, const std::string& given,
                               const std::string& real) {
  const zones::Secrets secrets;
  zones::require_no_secrets(secrets, real, "--mount-ro", zones::Secrets::Place::project);
  for (const std::string& file : secrets.files()) {
    if (file != real && zones::within(file, real))
      refuse_loan(given, "it holds the credentials in " + file + "; name a narrower path");
  }
  for (const base::Path& kept : {state_dir(), base::Path(settings.check.holdout)}) {
    const auto folder = kept.empty() ? std::nullopt : zones::real_path(kept);
    if (folder && (zones::within(*folder, real) || zones::within(real, *folder)))
      refuse_loan(given, *folder + " is kept from the zones; name another path");
  }
}

}  // namespace

Mounts divide_mounts(const policy::RunSettings& settings, const base::Path& source) {
  Mounts mounts;
  for (const std::string& given : settings.zones.mounts_ro) {
    const std::string real = zones::real_path(given).value_or("");
    if (source.empty() || real == source.native() || !zones::within(real, source.native())) {
      mounts.shown.push_back(given);
      continue;
    }
    require_nothing_kept_back(settings, given, real);
    const std::string place = base::Path(real).lexically_relative(source);
    if (!clone::is_ignored_in_source(source, place)) {
      refuse_loan(given,
                  "the source repository is kept from the zones, and can lend only what git ignores; "
                  "what is committed is in /work already");
    }
    mounts.lent.push_back(place);
    // An ignored link, such as .env to .env.local, is what the build will look for.
    const base::Path named = weakly_canonical(base::Path(given).parent_path()) / base::Path(given).filename();
    if (!is_symlink(named) || !zones::within(named.native(), source.native())) continue;
    const std::string link = named.lexically_relative(source);
    if (clone::is_ignored_in_source(source, link)) mounts.lent.push_back(link);
  }
  return mounts;
}

void lend_ignored_files(const policy::RunSettings& settings, const base::Path& source,
                        clone::Repository& repository, Journal& journal) {
  const base::Strings lent = divide_mounts(settings, source).lent;
  repository.lend(source, lent, journal.run().scratch());
  for (const std::string& path : lent) {
    journal.log(
        records::Warning{"the ignored " + clone::shown(path) +
                         " is lent: each checkout gets a copy, the confirming one too, and the result "
                         "does not"});
  }
}

}  // namespace bulkhead::runner
