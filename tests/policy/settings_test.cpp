#include "policy/settings.h"

#include <gmock/gmock.h>

#include "base/json.h"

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

}  // namespace
}  // namespace bulkhead::policy
