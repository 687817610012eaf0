#include "runner/scan/credentials.h"

#include <gmock/gmock.h>

namespace bulkhead::runner {
namespace {

TEST(CredentialSearch, FindsIssuedFormsAndNotTheirLookalikes) {
  const std::string body = "0a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R";
  const std::string heading = std::string("-----BEGIN RSA PRIVATE") + " KEY-----";
  for (const std::string& text :
       {"t = 'ghp_" + body + "'", "sk-ant-" + body, heading + "\n" + body + body + "\n"})
    EXPECT_EQ(find_credentials(text).size(), 1U) << text;
  for (const std::string& text : {"ghp_" + std::string(36, 'x'), "graphp_" + body, "xghp_" + body,
                                  heading + "\";\n", std::string("AKIA") + "IOSFODNN7EXAMPLE",
                                  std::string("npm_config_update_notifier_is_switched_off_here")})
    EXPECT_THAT(find_credentials(text), testing::IsEmpty()) << text;
}

}  // namespace
}  // namespace bulkhead::runner
