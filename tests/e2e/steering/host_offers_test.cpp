#include "runner/cli/host_offers.h"

#include <gmock/gmock.h>

#include "runner/egress/registries.h"

namespace bulkhead::runner {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

const HostOffers::Clock::time_point kAsked;

RefusedHost unlisted(const std::string& host, std::uint16_t port = 443) {
  return {host, port, 1, "--egress-allow " + host};
}

TEST(HostOffers, OneQuestionStandsWhateverFollowsAndAHastyLineIsNoAnswer) {
  HostOffers offers;
  offers.consider({unlisted("npm", 0)}, {}, "r", kAsked);
  offers.consider({unlisted("other.test")}, {}, "r", kAsked);
  EXPECT_FALSE(offers.answer("y\n", kAsked + 100ms));
  EXPECT_EQ(offers.answer("y\n", kAsked + 2s).value().endpoint, "npm:443");
  EXPECT_FALSE(offers.answer("y\n", kAsked + 3s));
}

TEST(HostOffers, AFloodGetsFewQuestionsAndOnlyAYesGrants) {
  std::vector<RefusedHost> flood(50);
  for (std::size_t at = 0; at < flood.size(); ++at) flood[at] = unlisted("h" + std::to_string(at) + ".test");
  HostOffers offers;
  for (const char* typed : {"\n", "yy\n", "n\n", "", "ls -y\n"}) {
    offers.consider(flood, {}, "r", kAsked);
    EXPECT_NE(offers.question(), "");
    EXPECT_FALSE(offers.answer(typed, kAsked + 2s));
  }
  offers.consider(flood, {}, "r", kAsked);
  EXPECT_EQ(offers.question(), "");
}

TEST(HostOffers, NeverOffersATunnelOrAllOfAPresetsHost) {
  const policy::EgressSettings granted{.setup_allow = {"crates"}};
  const policy::Endpoint registry =
      policy::RegistryRule(find_registries(granted).registries.at(0)).asked().endpoint;
  HostOffers offers;
  EXPECT_THAT(offers.consider({{"a.test", 443, 1, "--egress-tunnel a.test:443"},
                               unlisted(registry.host.text(), registry.port)},
                              granted, "r", kAsked),
              testing::ElementsAre(HasSubstr("steer r --egress-tunnel a.test:443")));
  EXPECT_EQ(offers.question(), "");
  offers.consider({unlisted("b.test")}, granted, "r", kAsked);
  EXPECT_THAT(offers.question(), HasSubstr("b.test"));
}

TEST(HostOffers, AsksNothingOfPrivateAddressesPatternsOrNarrowedHosts) {
  HostOffers offers;
  const base::Strings hints = offers.consider({unlisted("10.0.0.1"),
                                               {"db.test", 443, 1, "--egress-resolve db.test=10.0.0.2"},
                                               unlisted("*.test"),
                                               unlisted("a.test\x1b[2K"),
                                               unlisted("narrow.test")},
                                              {.allow = {"GET narrow.test"}}, "r", kAsked);
  EXPECT_EQ(offers.question(), "");
  EXPECT_THAT(hints, testing::ElementsAre(HasSubstr("10.0.0.1"),
                                          HasSubstr("steer r --egress-resolve db.test=10.0.0.2")));
}

}  // namespace
}  // namespace bulkhead::runner
