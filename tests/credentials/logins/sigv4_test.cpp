#include "credentials/logins/sigv4.h"

#include "tests/credentials/broker_fixture.h"

namespace bulkhead::credentials {
namespace {

// The keys, the time and the signatures are those of AWS's published test suite, aws-signing-test-suite/v4
// in awslabs/aws-c-auth.
std::string authorization(ModelRequest request, const std::string& session_token = "") {
  request.headers.emplace_back("host", "example.amazonaws.com");
  const AwsKeys keys{"AKIDEXAMPLE", "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY", session_token};
  return header(signature_headers(request, keys, {"us-east-1", "service", 1'440'938'160}), "authorization");
}

TEST(SigV4, MatchesThePublishedVectors) {
  EXPECT_EQ(authorization({"GET", "/"}),
            "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20150830/us-east-1/service/aws4_request, "
            "SignedHeaders=host;x-amz-date, "
            "Signature=5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31");
  const std::vector<std::pair<ModelRequest, std::string>> vectors{
      {{"POST", "/"}, "5da7c1a2acd57cee7505fc6676e4e544621c30862966e37dddb68e92efbe5d6b"},
      {{"GET", "/\u1234"}, "8318018e0b0f223aa2bbf98705b62bb787dc9c0e678f255a891fd03141be5d85"},
      {{"POST", "/", {{"my-header1", "value1"}}},
       "c5410059b04c1ee005303aed430f6e6645f61f4dc9e1461ec8f8916fdf18852c"},
      {{"GET", "/", {{"my-header1", " value1"}, {"my-header2", R"( "a   b   c")"}}},
       "acc3ed3afb60bb290fc8d2dd0098b9911fcaa05412b367055dee359757a9c736"},
      {{"GET", "/", {{"my-header1", "value2"}, {"my-header1", "value2"}, {"my-header1", "value1"}}},
       "c9d5ea9f3f72853aea855b47ea873832890dbdd183b4468f858259531a5138ea"},
      {{"POST",
        "/",
        {{"content-type", "application/x-www-form-urlencoded"},
         {"content-length", "13"},
         {"x-amz-content-sha256", "9095672bbd1f56dfc5b65f3e153adc8731a4a654192329106275f4c7b24d0b6e"}},
        "Param1=value1"},
       "d3875051da38690788ef43de4db0d8f280229d82040bfac253562e56c3f20e0b"},
  };
  for (const auto& [request, signature] : vectors)
    EXPECT_THAT(authorization(request), testing::EndsWith(signature));
}

TEST(SigV4, SignsASessionsToken) {
  const std::string token =
      "AQoDYXdzEPT//////////wEXAMPLEtc764bNrC9SAPBSM22wDOk4x4HIZ8j4FZTwdQWLWsKWHGBuFqwAeMicRXmxfpSPfIeoIYRq"
      "TflfKD8YUuwthAx7mSEI/qkPpKPi/kMcGdQrmGdeehM4IC1NtBmUpp2wUE8phUZampKsburEDy0KPkyQDYwT7WZ0wq5VSXDvp75Y"
      "U9HFvlRd8Tx6q6fE8YQcHNVXAkiY9q6d+xo0rKwT38xVqr7ZD0u0iPPkUL64lIZbqBAz+scqKmlzm8FDrypNC9Yjc8fPOLn9FX9K"
      "SYvKTr4rvx3iSIlTJabIQwj2ICCR/oLxBA==";
  EXPECT_THAT(authorization({"POST", "/"}, token),
              testing::EndsWith("85d96828115b5dc0cfc3bd16ad9e210dd772bbebba041836c64533a82be05ead"));
}

// The suite has no such path, so this signature is botocore's.
TEST(SigV4, EncodesAModelsIdTwice) {
  EXPECT_THAT(authorization({"POST", "/model/a%3Ab%2Fc/invoke", {}, "{}"}),
              testing::EndsWith("e578ada417d234bcf350afe6c93702b95c92fe8ff677e19cdfa8fd933be8a49e"));
}

}  // namespace
}  // namespace bulkhead::credentials
