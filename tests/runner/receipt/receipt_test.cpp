#include <sys/stat.h>

#include <future>
#include <random>

#include <gmock/gmock.h>

#include "base/chained_log.h"
#include "base/crypto.h"
#include "base/subprocess.h"
#include "policy/halt.h"
#include "runner/receipt/envelope.h"
#include "runner/receipt/seal.h"
#include "runner/receipt/verify.h"

namespace bulkhead::runner {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Receipt : public testing::Test {
 protected:
  Receipt() {
    base::make_private_dirs(run);
    append(5);
    seal();
  }

  void append(int records) const {
    base::ChainedLog log(events);
    for (int number = 1; number <= records; ++number) log.append({{"note", "n" + std::to_string(number)}});
  }
  void seal() const { seal_receipt(run, state, commit, {{"run_id", "r"}}); }
  Verification verify() const { return verify_receipt(run, trusted_keys({}, state)); }
  static void replace(const base::Path& file, const std::string& from, const std::string& to) {
    std::string text = base::read_file(file);
    base::write_file(file, text.replace(text.find(from), from.size(), to));
  }

  base::TempDir temp;
  base::Path state = temp.path() / "state";
  base::Path run = temp.path() / "run";
  base::Path events = run / "events.jsonl";
  base::Path receipt = run / "receipt.json";
  std::string commit = std::string(40, 'c');
};

TEST_F(Receipt, PinsTheCommitAndBothLogs) {
  const Verification result = verify();
  ASSERT_THAT(result.faults, IsEmpty());
  EXPECT_EQ(result.signer, SigningKey::load(state)->public_key().id());
  EXPECT_EQ(result.statement->commit, commit);
  EXPECT_EQ(result.statement->predicate.at("run_id"), "r");
  EXPECT_EQ(result.statement->logs[0].sha256, base::sha256_hex(base::read_file(events)));
  EXPECT_EQ(result.statement->logs[0].records, 5);
  EXPECT_EQ(result.statement->logs[1].sha256, base::sha256_hex(""));
}

TEST_F(Receipt, LeavesOutAMissingCommit) {
  commit = "";
  seal();
  EXPECT_THAT(verify().statement->text(), testing::Not(HasSubstr("gitCommit")));
}

TEST_F(Receipt, VerifiesWithOpenSslAlone) {
  const base::Json envelope = *base::parse_json(base::read_file(receipt));
  const std::string body = *base::from_base64(envelope["payload"].get<std::string>());
  base::write_file(run / "signed",
                   "DSSEv1 28 application/vnd.in-toto+json " + std::to_string(body.size()) + " " + body);
  base::write_file(run / "sig", *base::from_base64(envelope["signatures"][0]["sig"].get<std::string>()));
  base::write_file(run / "pub.pem", SigningKey::load(state)->public_key().pem());
  const auto checked = base::run(
      {.argv = {"sh", "-c", "openssl pkeyutl -verify -pubin -inkey pub.pem -rawin -in signed -sigfile sig"},
       .cwd = run});
  EXPECT_EQ(checked.status, 0) << checked.err;
}

TEST_F(Receipt, NamesTheEditedRecord) {
  replace(events, "n3", "nX");
  EXPECT_THAT(verify().faults, ElementsAre(HasSubstr("events.jsonl breaks between record 3 and record 4")));
  replace(events, "nX", "n3");
  replace(events, "n5", "nX");
  EXPECT_THAT(verify().faults, ElementsAre(HasSubstr("record 5, its last")));
  EXPECT_FALSE(verify().statement);
}

TEST_F(Receipt, NoticesAShortenedOrMissingLog) {
  const std::string text = base::read_file(events);
  base::write_file(events, text.substr(0, text.find('\n') + 1));
  remove(run / "proxy.jsonl");
  EXPECT_THAT(verify().faults, ElementsAre(HasSubstr("record 2 is missing"), "proxy.jsonl is missing"));
}

TEST_F(Receipt, DoesNotWaitOnAFifo) {
  remove(receipt);
  ASSERT_EQ(::mkfifo(receipt.c_str(), 0600), 0);
  EXPECT_THAT(verify().faults, ElementsAre("receipt.json is not a regular file"));
}

TEST_F(Receipt, NoticesAnyChangedByteOfALog) {
  const std::string text = base::read_file(events);
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    std::string changed = text;
    char& byte = changed[random() % changed.size()];
    byte = static_cast<char>(byte + 1 + random() % 255);
    base::write_file(events, changed);
    EXPECT_FALSE(verify().statement) << changed;
  }
}

TEST_F(Receipt, RefusesAChangedStatement) {
  base::Json envelope = *base::parse_json(base::read_file(receipt));
  envelope["payload"] = base::to_base64(*base::from_base64(envelope["payload"].get<std::string>()) + " ");
  base::write_file(receipt, base::to_text(envelope));
  EXPECT_THAT(verify().faults, ElementsAre(HasSubstr("changed after signing")));
}

TEST_F(Receipt, RefusesMalformedEnvelopes) {
  const std::string typed = R"({"payloadType":"application/vnd.in-toto+json",)";
  for (const std::string& text :
       {std::string(), std::string("[]"), std::string(100000, '['), typed + R"("payload":"!"})",
        typed + R"("signatures":[]})", typed + R"("signatures":[7,{"sig":1}]})"}) {
    base::write_file(receipt, text);
    EXPECT_THAT(verify().faults, ElementsAre(testing::StartsWith("receipt.json ")));
  }
}

TEST_F(Receipt, RefusesASignedStatementOfAnotherKind) {
  base::write_file(receipt, sign_envelope("{}", *SigningKey::load(state)));
  EXPECT_THAT(verify().faults, ElementsAre(HasSubstr("not the receipt of a bulkhead run")));
}

TEST_F(Receipt, TrustsOnlyTheKeysGiven) {
  const base::Path keys = temp.path() / "keys.pem";
  const std::string stranger = SigningKey::load_or_create(temp.path() / "other").public_key().pem();
  base::write_file(keys, stranger);
  EXPECT_THAT(verify_receipt(run, trusted_keys({keys}, state)).faults,
              ElementsAre(HasSubstr("not signed by a trusted key")));

  std::string as_saved_on_windows = "\xef\xbb\xbf";
  const std::string both = stranger + SigningKey::load(state)->public_key().pem();
  for (const auto line : base::lines(both)) as_saved_on_windows += std::string(line) + "\r\n";
  base::write_file(keys, as_saved_on_windows);
  EXPECT_THAT(verify_receipt(run, trusted_keys({keys}, state)).faults, IsEmpty());

  EXPECT_THROW(trusted_keys({state / "signing-key.pem"}, state), policy::UsageError);
  EXPECT_THROW(trusted_keys({state / "absent.pem"}, state), policy::UsageError);
}

TEST_F(Receipt, AResumedRunIsSealedAgain) {
  append(2);
  EXPECT_THAT(verify().faults, ElementsAre(HasSubstr("from record 6 on")));
  base::write_file(events, base::read_file(events) + R"({"v":1,"se)");
  seal();
  EXPECT_EQ(verify().statement.value().logs[0].records, 7);
}

TEST_F(Receipt, SealingAgainDoesNotCoverForAnEdit) {
  replace(events, "n5", "nX");
  append(1);
  EXPECT_THROW(seal(), policy::Halt);
}

TEST(SigningKey, IsPrivateAndTheSameForAllWhoRace) {
  const base::TempDir temp;
  const base::Path state = temp.path() / "new";
  std::array<std::future<std::string>, 8> racers;
  for (auto& racer : racers) {
    racer =
        std::async(std::launch::async, [&] { return SigningKey::load_or_create(state).public_key().id(); });
  }
  std::set<std::string> ids;
  for (auto& racer : racers) ids.insert(racer.get());
  EXPECT_THAT(ids, ElementsAre(SigningKey::load(state)->public_key().id()));
  EXPECT_EQ(status(state / "signing-key.pem").permissions(), std::filesystem::perms(0600));
  EXPECT_FALSE(ids.contains(SigningKey::load_or_create(temp.path() / "other").public_key().id()));
}

TEST(SigningKey, AnUnusableFileIsRefusedAndKept) {
  const base::TempDir state;
  const base::Path file = state.path() / "signing-key.pem";
  SigningKey::load_or_create(state.path());
  permissions(file, std::filesystem::perms(0644));
  EXPECT_THROW(SigningKey::load_or_create(state.path()), policy::Halt);
  base::write_file_atomically(file, "damaged");
  EXPECT_THROW(SigningKey::load_or_create(state.path()), policy::Halt);
  EXPECT_EQ(base::read_file(file), "damaged");
}

}  // namespace
}  // namespace bulkhead::runner
