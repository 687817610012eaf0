#include "credentials/dialects/pdf_extent.h"

#include <random>

#include "base/crypto.h"
#include "tests/credentials/broker_fixture.h"
#include "tests/credentials/deflated.h"

namespace bulkhead::credentials {
namespace {

std::string object(int number, const std::string& members, const std::string& data = "") {
  return std::to_string(number) + " 0 obj\n<<" + members + ">>\n" +
         (data.empty() ? "" : "stream\r\n" + data + "\r\nendstream\n") + "endobj\n";
}

const std::string kOnePage =
    "%PDF-1.7\n" + object(1, "/Type/Pages/Kids[2 0 R]/Count 1") + object(2, "/Type /Page /Contents 3 0 R");

TEST(PdfMeasure, CountsPagesAndUnpackedText) {
  const std::string file =
      kOnePage +
      object(3, "/Filter/FlateDecode", deflated("0 0 Td (" + std::string(50'000, 'x') + ") Tj <4869> Tj")) +
      object(4, "/Type/ObjStm/Filter[/FlateDecode]", deflated("5 0 <</Type/P#61ge>>")) +
      object(6, "/Subtype/Image/Filter/DCTDecode", "(((") +
      object(7, "/Title(/Type/Page \\) /Encrypt)/Filter/ASCII85Decode", "-tm<D~>");  // (hi)
  const PdfExtent extent = measure_pdf(file).value();
  EXPECT_EQ(extent.pages, 2);
  EXPECT_EQ(extent.text_bytes, 50'002 + 5 + 4);
}

TEST(PdfMeasure, AFormCountsEachTimeThatItIsDrawn) {
  const std::string file = kOnePage + object(3, "", "/F Do /F Do") +
                           object(4, "/Subtype/Form", "(" + std::string(998, 'x') + ") Tj");
  EXPECT_EQ(measure_pdf(file).value().text_bytes, 3000);
}

TEST(PdfMeasure, GivesUpOnWhatCouldHideMore) {
  EXPECT_FALSE(measure_pdf("%PDF-1.7\n"));
  for (const std::string& more :
       {std::string("trailer <</Encrypt 9 0 R>>"), object(3, "/Filter/LZWDecode", "x"),
        object(3, "/Filter/FlateDecode", "junk"),
        object(3, "/Filter/FlateDecode", deflated(std::string(5 << 20, 'x'))),
        object(3, "/Subtype/Image", "(text) Tj"), object(4, "/Kids[1 0 R 1 0 R]"),
        object(4, "/Type/Page/Contents 3 0 R"), object(4, "/Subtype/Form", "/F Do"),
        "3 0 obj [6 0 R] endobj " + object(6, "/Length1 1", "(text) Tj"),
        "0" + object(3, "/Length1 1", "(text) Tj"),
        object(3, "/Filter[/ASCII85Decode/ASCII85Decode/ASCII85Decode/ASCII85Decode]", "~>")}) {
    EXPECT_FALSE(measure_pdf(kOnePage + more)) << more.substr(0, 60);
  }
}

TEST(PdfMeasure, TakesDamagedFiles) {
  const std::string whole = kOnePage + object(3, "/A#4/B(\\))/Filter/FlateDecode", deflated("(hi) Tj"));
  std::mt19937 random(6);
  for (std::size_t size = 1; size <= whole.size(); ++size) {
    std::string file = whole.substr(0, size);
    file[random() % size] = whole[random() % whole.size()];
    EXPECT_LE(measure_pdf(file).value_or(PdfExtent{}).text_bytes, whole.size());
  }
}

using PdfBudget = BrokerTest;

TEST_F(PdfBudget, ASmallFileFitsOnTheDearestModel) {
  const Json source{{"type", "base64"}, {"data", base::to_base64(kOnePage + object(3, "", "(hi) Tj"))}};
  const Json block{{"type", "document"}, {"source", source}};
  const Json patch{{"model", "claude-fable-5"},
                   {"messages", Json::array({{{"content", Json::array({block})}}})}};
  EXPECT_NEAR(reservation(message(patch.dump())).input_tokens, 5250, 250);

  const auto first = admit(message(patch.dump()));
  ModelRequest second = message(patch.dump());
  EXPECT_TRUE(std::holds_alternative<Wait>(broker().admit(second))) << "one with a PDF at a time";
  EXPECT_EQ(refusal(message()).status, 0);
  first->settle();
  EXPECT_TRUE(std::holds_alternative<std::unique_ptr<Meter>>(broker().admit(second)));
}

}  // namespace
}  // namespace bulkhead::credentials
