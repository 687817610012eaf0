#include <random>

#include <openssl/ssl.h>

#include "proxy/limits.h"
#include "proxy/server/secrets.h"
#include "proxy/wire/body.h"
#include "proxy/wire/client_hello.h"
#include "proxy/wire/dns.h"
#include "tests/proxy/fixture.h"

namespace bulkhead::proxy {
namespace {

constexpr Framing kChunked{Framing::Kind::chunked};

std::vector<std::string_view> random_pieces(std::string_view text, std::mt19937& random) {
  std::vector<std::string_view> pieces;
  for (; !text.empty(); text.remove_prefix(pieces.back().size()))
    pieces.push_back(text.substr(0, 1 + random() % 9));
  return pieces;
}

std::string real_client_hello(const char* name) {
  const Owned<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  const Owned<SSL> session(SSL_new(context.get()), SSL_free);
  BIO* sent = BIO_new(BIO_s_mem());
  SSL_set_bio(session.get(), BIO_new(BIO_s_mem()), sent);
  SSL_set_tlsext_host_name(session.get(), name);
  SSL_connect(session.get());
  std::string bytes(BIO_pending(sent), '\0');
  BIO_read(sent, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

TEST(Bodies, SurviveAnyChunkingAndAnyArrival) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string content(random() % 200, '\0');
    for (char& c : content) c = "0\r\na;"[random() % 5];
    std::string wire;
    for (const auto piece : random_pieces(content, random)) encode_body(wire, kChunked, piece, false);
    encode_body(wire, kChunked, "", true);
    wire += "next";

    BodyDecoder decoder(kChunked);
    std::string input, decoded;
    for (const auto piece : random_pieces(wire, random))
      input.erase(0, decoder.decode(input += piece, decoded).value());
    EXPECT_TRUE(decoder.done());
    EXPECT_EQ(decoded, content);
    EXPECT_EQ(input, "next");
  }
}

TEST(Bodies, MalformedChunksAreRefused) {
  for (const std::string& wire :
       base::Strings{"\r\n", "-1\r\n", "0x1\r\n", " 1\r\n", "1\n", "1;a\rb\r\n", "1\r\nab\r\n",
                     "10000000000000000\r\n", "1;" + std::string(kMaxChunkLineBytes, 'x')}) {
    std::string content;
    EXPECT_FALSE(BodyDecoder(kChunked).decode(wire, content)) << wire;
  }
}

TEST(Heads, EndWhereverTheSearchResumes) {
  const std::string head = "GET / HTTP/1.1\r\nA: b\r\n\r\n";
  for (std::size_t searched = 0; searched < head.size(); ++searched) {
    EXPECT_FALSE(head_size(head.substr(0, searched)));
    EXPECT_EQ(head_size(head + "body\r\n\r\n", searched), head.size());
  }
}

TEST(Heads, HaveALimitedNumberOfFields) {
  std::string head = "GET / HTTP/1.1\r\n";
  for (std::size_t count = 0; count < kMaxHeaderFields; ++count) head += "A: b\r\n";
  EXPECT_TRUE(std::holds_alternative<RequestHead>(parse_request(head + "\r\n")));
  EXPECT_TRUE(std::holds_alternative<Malformed>(parse_request(head + "A: b\r\n\r\n")));
}

TEST(Heads, AStatusLineNeedsNoReason) {
  for (const char* head : {"HTTP/1.1 204\r\n\r\n", "HTTP/1.1 204 \r\n\r\n"}) {
    const auto parsed = parse_response(head, "GET");
    ASSERT_TRUE(std::holds_alternative<ResponseHead>(parsed)) << head;
    EXPECT_EQ(std::get<ResponseHead>(parsed).status, 204);
  }
}

TEST(Hellos, AreReadHoweverTheyAreSplitIntoRecords) {
  const std::string whole = real_client_hello("api.test");
  std::mt19937 random(2);
  std::string split;
  for (const auto piece : random_pieces(std::string_view(whole).substr(5), random)) {
    split.append(whole, 0, 3).append({'\0', static_cast<char>(piece.size())}).append(piece);
  }
  for (const std::string& bytes : {whole, split}) {
    EXPECT_EQ(parse_client_hello(bytes).server_name, "api.test");
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      ASSERT_EQ(parse_client_hello(bytes.substr(0, size)).kind, ClientHello::Kind::incomplete) << size;
    }
  }
}

TEST(Hellos, CannotHideBehindAnotherRecord) {
  const std::string alert("\x15\x03\x01\x00\x02\x01\x5a", 7);
  EXPECT_EQ(parse_client_hello(alert + real_client_hello("api.test")).kind, ClientHello::Kind::malformed);
  EXPECT_EQ(parse_client_hello("SSH-2.0").kind, ClientHello::Kind::not_tls);
}

TEST(DnsQueries, GetAnAddressNoDataOrNoName) {
  const auto address = policy::Address::parse("127.64.0.1");
  const auto outcome = [](const std::string& reply) {
    return std::pair(reply.at(3) & 0xf, int{reply.at(7)});
  };
  const DnsQuery four = parse_dns_query(test::dns_question("api.test")).value();
  const DnsQuery six = parse_dns_query(test::dns_question("api.test", 28)).value();
  EXPECT_EQ(four.name, "api.test");
  EXPECT_EQ(outcome(dns_reply(four, address)), std::pair(0, 1));
  EXPECT_EQ(outcome(dns_reply(six, address)), std::pair(0, 0));
  EXPECT_EQ(outcome(dns_reply(four, std::nullopt)), std::pair(3, 0));
  EXPECT_FALSE(parse_dns_query(dns_reply(four, address)));
  for (std::size_t size = 0; size < four.echo.size(); ++size)
    EXPECT_FALSE(parse_dns_query(four.echo.substr(0, size)));
}

TEST(Masks, FindASecretInAnyPieces) {
  std::mt19937 random(3);
  for (int round = 0; round < 100; ++round) {
    Mask mask;
    mask.add("sesame-sesame!");
    std::string passed;
    for (const auto piece : random_pieces("open sesame-sesame-sesame! sesame", random))
      passed += mask.next(piece, false);
    EXPECT_EQ(passed + mask.next("", true), "open sesame-************** sesame");
  }
}

}  // namespace
}  // namespace bulkhead::proxy
