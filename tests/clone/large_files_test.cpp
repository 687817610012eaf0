#include "clone/limits.h"
#include "clone/line_ends.h"
#include "tests/clone/fixture.h"

namespace bulkhead::clone {
namespace {

using LargeFiles = CloneTest;

// Whether this process's peak of memory stays within 32 MiB of what it uses now.
bool takes_little_memory(const std::function<void()>& work) {
  const auto peak_kib = [] {
    const std::string status = base::read_file("/proc/self/status");
    return std::stol(status.substr(status.find("VmHWM:") + 6));
  };
  base::write_file("/proc/self/clear_refs", "5");  // resets the peak
  const long before = peak_kib();
  work();
  return peak_kib() - before < 32 << 10;
}

TEST_F(LargeFiles, AreStoredComparedCheckedOutAndDiffedInPieces) {
  commit("echo '* text=auto' >.gitattributes");
  start();
  EXPECT_TRUE(takes_little_memory([&] {
    EXPECT_THAT(edit("truncate -s 64M big; echo end >>big"), ElementsAre("A big"));
    EXPECT_THAT(check("echo no >>big"), ElementsAre("big"));
    EXPECT_TRUE(repository_->holds(work_->commit(), repository_->base_commit()));
    EXPECT_THAT(diff(), HasSubstr("literal 67108868\n"));
  }));
  EXPECT_EQ(in_work("git hash-object big"), in_work("git rev-parse " + work_->commit() + ":big"));
  EXPECT_FALSE(takes_little_memory([&] { repository_->read(work_->commit(), "big", kMaxFileBytes); }));
}

TEST_F(LargeFiles, TheirPatchApplies) {
  commit("truncate -s 17M edited gone to-folder to-link mode");
  start();
  edit(
      "echo x >>edited; rm -r gone to-folder to-link dir; mkdir to-folder; echo x >to-folder/x; ln -s a "
      "to-link; "
      "chmod +x mode edited; truncate -s 17M dir 'é \"q\"' 'a b'; seq 9999 >>dir; echo more >>a");
  base::write_file(temp_.path() / "patch", diff());
  EXPECT_EQ(in_source("git apply --cached ~/patch; git write-tree"),
            repository_->tree_of(work_->commit()) + "\n");
  EXPECT_THAT(diff(DiffForm::readable), testing::AllOf(HasSubstr("\n+more\n"), HasSubstr("b/edited differ"),
                                                       Not(HasSubstr("literal"))));
  EXPECT_THAT(diff(DiffForm::stat), HasSubstr("Bin 17825792 -> 17825794"));
}

TEST_F(LargeFiles, APatchIsGivenWholeOrNotAtAll) {
  start();
  const auto within = [&](std::size_t limit) {
    return repository_->patch_within(repository_->base_commit(), work_->commit(), limit);
  };
  edit("seq 99999 >a");
  const std::string whole = diff();
  EXPECT_EQ(within(whole.size()), whole);
  EXPECT_EQ(within(whole.size() - 1), std::nullopt);
  EXPECT_EQ(within(10), std::nullopt);
  edit("head -c 17M /dev/zero | tr '\\0' ' ' >padded");
  EXPECT_EQ(within(kMaxFileBytes), std::nullopt);
}

TEST_F(LargeFiles, TheirLineEndsAreConvertedAsGitDoesIt) {
  commit("echo '*.txt text=auto eol=crlf' >.gitattributes");
  start();
  edit("yes \"$(printf '%0250d\\r' 0)\" | head -n 36000 >big.txt; cp big.txt ~/original");
  EXPECT_EQ(in_work("git hash-object big.txt"), in_work("git rev-parse " + work_->commit() + ":big.txt"));
  EXPECT_THAT(check("rm big.txt"), ElementsAre("big.txt"));
  in_work("cmp big.txt ~/original");
}

TEST(LineEndsInPieces, WhereThePiecesEndMakesNoDifference) {
  const auto byte_by_byte = [](const std::string& text) {
    return Content(text.size(), [text](const Content::Sink& sink) {
      for (const char& byte : text) sink({&byte, 1});
    });
  };
  for (const std::string text : {"a\r\nb\n", "a\r\r\n", "a\r", "\r\n\r\n", "a\n\032", "\032a", "a\rb\n"}) {
    EXPECT_EQ(has_crlf(byte_by_byte(text)), has_crlf(text)) << text;
    EXPECT_EQ(looks_binary(byte_by_byte(text)), looks_binary(text)) << text;
    EXPECT_EQ(with_line_ends(byte_by_byte(text), "\n").whole(), with_line_ends(text, "\n").whole()) << text;
  }
  EXPECT_TRUE(looks_binary("a\r"));
  EXPECT_FALSE(looks_binary("a\r\n\032"));
}

}  // namespace
}  // namespace bulkhead::clone
