#include "policy/settings.h"

#include <set>

#include <gmock/gmock.h>

#include "base/json.h"
#include "base/subprocess.h"
#include "policy/settings/setting.h"

namespace bulkhead::policy {
namespace {

TEST(Settings, SurviveStorage) {
  RunSettings settings;
  settings.loop.max_duration = Duration(1500);
  settings.zones.limits.cpus = 1.5;
  settings.egress.allow = {"a.test:443"};
  const RunSettings read = settings_from_json(settings_to_json(settings));
  EXPECT_EQ(read.loop.max_duration, Duration(1500));
  EXPECT_EQ(read.zones.limits.cpus, 1.5);
  EXPECT_EQ(settings_to_json(read), settings_to_json(settings));
}

TEST(Settings, MissingMembersKeepTheirDefaults) {
  EXPECT_EQ(settings_to_json(settings_from_json(base::Json::object())), settings_to_json({}));
}

TEST(Settings, ThePublicFormHasNamesButNoSecrets) {
  RunSettings settings;
  settings.zones.env = {"DB_URL=canary"};
  settings.egress.upstream_proxy = "http://me:canary@corp.test:3128";
  const std::string text = base::to_text(public_settings(settings));
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("canary")));
  EXPECT_THAT(text,
              testing::AllOf(testing::HasSubstr("DB_URL"), testing::HasSubstr("http://corp.test:3128")));
}

TEST(Settings, AreStoredExactlyAsAReleaseStoredThem) {
  const auto tar = base::run({.argv = {"tar", "-xOf", BULKHEAD_SOURCE_DIR "/tests/e2e/released/0.2.0.tar.gz",
                                       "runs/stored/settings.json"}});
  base::Json released = base::Json::parse(tar.out);
  released.erase("v");  // the version of the file, which is no setting
  const base::Json flat = released.flatten();
  const base::Json again = settings_to_json(settings_from_json(released)).flatten();
  base::Json shared = base::Json::object();
  for (const auto& [name, value] : again.items()) {
    if (flat.contains(name)) shared[name] = value;
  }
  EXPECT_EQ(shared.dump(1), flat.dump(1));
}

TEST(SettingsTable, ARowThatSaysNothingPermitsNothing) {
  constexpr Setting bare(Place{});
  for (const Trait trait : {kPublished, kPortable, kResumable, kCap}) EXPECT_FALSE(bare.is(trait));
}

// The compiler only counts the rows, so a member with two could hide one with none.
TEST(SettingsTable, NothingIsNamedTwice) {
  std::set<std::string> seen;
  for (const Setting& setting : all_settings()) {
    const auto once = [&](const std::string& kind, const char* name) {
      EXPECT_TRUE(name == nullptr || seen.insert(kind + name).second) << kind << name;
    };
    once("member ", setting.place.name);
    once("flag ", setting.flag.name);
    once("key ", setting.key.path);
    once("ceiling ", setting.ceiling.key);
  }
}

TEST(SettingsTable, EachRowIsWhole) {
  for (const Setting& setting : all_settings()) {
    SCOPED_TRACE(setting.place.name);
    const bool has_flag = setting.flag.name != nullptr;
    EXPECT_EQ(*setting.help != 0, has_flag || setting.key.path != nullptr);
    EXPECT_EQ(*setting.flag.value != 0, has_flag && setting.place.type != Type::boolean);
    EXPECT_TRUE(has_flag || (!setting.is(kResumable) && setting.scope != Scope::provider));
    // Whoever meets a ceiling must be able to resume beneath it.
    EXPECT_TRUE(setting.ceiling.key == nullptr || setting.is(kCap));
  }
}

TEST(SettingsTable, AFleetChangesCapsAndNothingElse) {
  RunSettings raised;
  raised.budget.usd = 20;
  raised.zones.limits.cpus = 4;
  raised.egress.allow = {"a.test"};
  RunSettings stored;
  copy_caps(raised, stored);
  raised.egress.allow.clear();
  EXPECT_EQ(settings_to_json(stored), settings_to_json(raised));
}

TEST(SettingsTable, TheManualIsCurrent) {
  EXPECT_TRUE(base::read_file(BULKHEAD_SOURCE_DIR "/docs/settings.md").ends_with(settings_reference()))
      << "replace the tables of docs/settings.md with the output of `bulkhead schema --flags`";
}

}  // namespace
}  // namespace bulkhead::policy
