#include "proxy/wire/dns.h"

#include <arpa/nameser.h>

#include "proxy/wire/byte_reader.h"

namespace bulkhead::proxy {
namespace {

constexpr std::size_t kReplyAndOpcodeBits = 0xf800;
constexpr std::size_t kRecursionDesired = 0x0100;
constexpr std::size_t kAuthoritativeReply = 0x8480;
constexpr std::size_t kPointerToQuestion = 0xc000 | NS_HFIXEDSZ;
constexpr std::size_t kSecondsToLive = 3600;

}  // namespace

std::optional<DnsQuery> parse_dns_query(std::string_view packet) {
  ByteReader reader(packet);
  reader.take(2);  // identifier
  if ((reader.number(2) & kReplyAndOpcodeBits) != 0 || reader.number(2) != 1) return std::nullopt;
  reader.take(6);  // the other sections' counts

  DnsQuery query;
  std::size_t size = 1;
  for (std::string_view label; !(label = reader.counted(1)).empty();) {
    size += 1 + label.size();
    // A longer "label" is a compression pointer, which a first question has no use for.
    if (label.size() > NS_MAXLABEL || size > NS_MAXCDNAME) return std::nullopt;
    if (!query.name.empty()) query.name += '.';
    for (const char c : label) query.name += c == '.' ? std::string_view("\\.") : std::string_view(&c, 1);
  }
  const std::size_t type = reader.number(2);
  query.wants_ipv4 = reader.number(2) == ns_c_in && type == ns_t_a;
  if (reader.failed()) return std::nullopt;
  query.echo = packet.substr(0, packet.size() - reader.left());
  return query;
}

std::string dns_reply(const DnsQuery& query, const std::optional<policy::Address>& address) {
  const bool answered = address && query.wants_ipv4;
  ByteReader asked(query.echo);
  std::string reply(asked.take(2));
  const std::size_t outcome = address ? ns_r_noerror : ns_r_nxdomain;
  append_big_endian(reply, kAuthoritativeReply | (asked.number(2) & kRecursionDesired) | outcome, 2);
  for (const int count : {1, answered ? 1 : 0, 0, 0}) append_big_endian(reply, count, 2);
  reply.append(query.echo, NS_HFIXEDSZ);
  if (answered) {
    append_big_endian(reply, kPointerToQuestion, 2);
    append_big_endian(reply, ns_t_a, 2);
    append_big_endian(reply, ns_c_in, 2);
    append_big_endian(reply, kSecondsToLive, 4);
    append_big_endian(reply, address->bytes().size(), 2);
    reply += address->bytes();
  }
  return reply;
}

}  // namespace bulkhead::proxy
