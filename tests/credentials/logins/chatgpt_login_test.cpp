#include "credentials/keeper/chatgpt_login.h"

#include <future>
#include <thread>

#include "tests/credentials/broker_fixture.h"
#include "tests/support/servers/sign_in_service.h"

namespace bulkhead::credentials {
namespace {

using test::sign_in;
using testing::EndsWith;

class ChatGptSignIn : public testing::Test {
 protected:
  std::unique_ptr<LoginSource> login() const {
    return make_chatgpt_login(
        {{"CODEX_HOME", home.path()}, {"CODEX_REFRESH_TOKEN_URL_OVERRIDE", service.url()}}, "");
  }
  std::string token() const { return login()->fetch(false).bearer; }
  void store(const Json& content) const { base::write_file(file, content.dump()); }
  std::string stored_refresh_token() const { return json(base::read_file(file))["tokens"]["refresh_token"]; }
  auto files() const { return std::distance(std::filesystem::directory_iterator(home.path()), {}); }
  base::Path draft_after(const std::string& token) const {
    return file.string() + ".after-" + base::sha256_hex(token).substr(0, 12);
  }

  base::TempDir home;
  base::Path file = home.path() / "auth.json";
  test::SignInService service;
};

TEST_F(ChatGptSignIn, AFreshTokenIsUsedAsItIs) {
  store(sign_in(3600));
  EXPECT_THAT(token(), EndsWith("access-0"));
  EXPECT_EQ(service.calls(), 0U);
}

TEST_F(ChatGptSignIn, ARefreshComesAheadOfCodexsAndLeavesItsFileWhole) {
  store(sign_in(20 * 60));
  EXPECT_THAT(token(), EndsWith("access-1"));
  EXPECT_EQ(stored_refresh_token(), "refresh-1");
  EXPECT_EQ(json(base::read_file(file))["from_a_newer_codex"], true);
  EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms(0600));
  EXPECT_EQ(files(), 1);
}

TEST_F(ChatGptSignIn, RunsThatStartTogetherRefreshOnce) {
  store(sign_in(-1));
  service.meanwhile = [] { std::this_thread::sleep_for(std::chrono::milliseconds(100)); };
  std::vector<std::future<std::string>> runs(6);
  for (auto& run : runs) run = std::async(std::launch::async, [this] { return token(); });
  for (auto& run : runs) EXPECT_THAT(run.get(), EndsWith("access-1"));
  EXPECT_EQ(service.calls(), 1U);
}

TEST_F(ChatGptSignIn, CodexsOwnRefreshIsAdopted) {
  store(sign_in(3600));
  const auto source = login();
  source->fetch(false);
  store(sign_in(3600, 7));
  EXPECT_THAT(source->fetch(true).bearer, EndsWith("access-7"));
  EXPECT_EQ(service.calls(), 0U);

  store(sign_in(-1, 7));
  service.failure = 401;
  service.meanwhile = [this] { store(sign_in(3600, 8)); };
  EXPECT_THAT(token(), EndsWith("access-8"));
}

TEST_F(ChatGptSignIn, ARefusalCausesOneRefreshAndNoStorm) {
  store(sign_in(3600));
  const auto source = login();
  source->fetch(false);
  for (int refusal = 0; refusal < 3; ++refusal) EXPECT_THAT(source->fetch(true).bearer, EndsWith("access-1"));
  EXPECT_EQ(service.calls(), 1U);
}

TEST_F(ChatGptSignIn, SigningInDuringARefreshStands) {
  store(sign_in(-1));
  service.meanwhile = [this] { store(sign_in(3600, 9)); };
  EXPECT_THAT(token(), EndsWith("access-9"));
  EXPECT_EQ(stored_refresh_token(), "refresh-9");
  EXPECT_EQ(files(), 1);
}

TEST_F(ChatGptSignIn, SigningOutDuringARefreshStands) {
  store(sign_in(-1));
  service.meanwhile = [this] { std::filesystem::remove(file); };
  EXPECT_THROW(token(), SignedOut);
  EXPECT_EQ(files(), 0);
}

TEST_F(ChatGptSignIn, ARunNeverMovesToAnotherAccount) {
  store(sign_in(3600));
  const auto source = login();
  EXPECT_EQ(source->fetch(false).account, "team");
  store(sign_in(3600, 1, "personal"));
  EXPECT_THROW(source->fetch(false), SignedOut);
}

TEST_F(ChatGptSignIn, AFailedRefreshChangesNothing) {
  service.failure = 503;
  store(sign_in(600));
  EXPECT_THAT(token(), EndsWith("access-0"));
  store(sign_in(-1));
  const auto fetch = [this] { token(); };
  EXPECT_THAT(fetch, testing::ThrowsMessage<std::runtime_error>(EndsWith("answered 503 to a refresh")));
  service.failure = 401;
  EXPECT_THAT(fetch, testing::ThrowsMessage<SignedOut>(HasSubstr("codex login")));
  EXPECT_EQ(stored_refresh_token(), "refresh-0");
  EXPECT_EQ(files(), 1);
}

TEST_F(ChatGptSignIn, NoTokenIsSpentUnlessItsSuccessorCanBeSaved) {
  store(sign_in(-1));
  // No user, not even root, can make a file in this link's place.
  std::filesystem::create_symlink(home.path() / "none/draft", draft_after("refresh-0"));
  EXPECT_THROW(token(), std::system_error);
  EXPECT_EQ(service.calls(), 0U);
}

TEST_F(ChatGptSignIn, ASaveThatACrashCutShortIsFinished) {
  store(sign_in(-1));
  base::write_file(draft_after("refresh-0"), sign_in(3600, 5).dump() + "   ");
  EXPECT_THAT(token(), EndsWith("access-5"));
  EXPECT_EQ(stored_refresh_token(), "refresh-5");

  // This crash came before the answer.
  store(sign_in(-1));
  base::write_file(draft_after("refresh-0"), "   ");
  EXPECT_THAT(token(), EndsWith("access-1"));
  EXPECT_EQ(files(), 1);
}

TEST_F(ChatGptSignIn, EveryNameOfTheFileGetsTheNewTokens) {
  const base::TempDir elsewhere;
  const base::Path real = elsewhere.path() / "real";
  base::write_file(real, sign_in(-1).dump());
  std::filesystem::create_hard_link(real, elsewhere.path() / "other");
  std::filesystem::create_symlink(real, file);
  token();
  EXPECT_TRUE(std::filesystem::is_symlink(file));
  EXPECT_THAT(base::read_file(elsewhere.path() / "other"), HasSubstr("refresh-1"));
}

TEST_F(ChatGptSignIn, WithoutOneTheRemedyIsNamed) {
  const auto fetch = [this] { token(); };
  EXPECT_THAT(fetch, testing::ThrowsMessage<SignedOut>(HasSubstr("codex login")));
  store({{"OPENAI_API_KEY", kKey}});
  EXPECT_THAT(fetch, testing::ThrowsMessage<SignedOut>(HasSubstr("codex login")));
}

}  // namespace
}  // namespace bulkhead::credentials
