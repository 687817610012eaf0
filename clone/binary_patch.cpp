#include "clone/binary_patch.h"

#include <algorithm>

#include <fmt/format.h>

#include "clone/deflater.h"

namespace bulkhead::clone {
namespace {

constexpr std::size_t kBytesInLine = 52;

// Ends the writing, from inside a stream, once the reader has had enough.
struct NoMoreWanted {};

// As a C string, if it holds anything unusual.
std::string quoted_for_patch(const std::string& path) {
  std::string escaped;
  for (const unsigned char byte : path) {
    const bool plain = byte >= ' ' && byte < 127 && byte != '"' && byte != '\\';
    escaped += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\{:03o}", byte);
  }
  return escaped == path ? path : '"' + escaped + '"';
}

// A letter for the length, then five digits of base 85 for each four bytes.
std::string base85_line(std::string_view bytes) {
  constexpr std::string_view kLengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  constexpr std::string_view kDigits =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
  std::string line(1, kLengths[bytes.size() - 1]);
  for (std::size_t start = 0; start < bytes.size(); start += 4) {
    std::uint32_t group = 0;
    for (std::size_t at = start; at < start + 4; ++at)
      group = group << 8 | (at < bytes.size() ? static_cast<unsigned char>(bytes[at]) : 0);
    line.append(5, '0');
    for (auto digit = line.rbegin(); group != 0; ++digit, group /= 85) *digit = kDigits[group % 85];
  }
  return line + '\n';
}

void write_literal(const Content& content, const Content::Sink& say) {
  say(fmt::format("literal {}\n", content.size()));
  std::string unsaid;
  Deflater deflater(content.size(), [&](std::string_view piece) {
    std::string_view rest = unsaid.append(piece);
    for (; rest.size() >= kBytesInLine; rest.remove_prefix(kBytesInLine))
      say(base85_line(rest.substr(0, kBytesInLine)));
    unsaid.erase(0, unsaid.size() - rest.size());
  });
  content.pour([&](std::string_view piece) { deflater.feed(piece); });
  deflater.finish();
  if (!unsaid.empty()) say(base85_line(unsaid));
  say("\n");
}

void write_file_patch(ObjectStore& objects, const std::string& path, const Difference& difference,
                      DiffForm form, const Content::Sink& say) {
  const auto& [before, after] = difference;
  const std::string old_name = quoted_for_patch("a/" + path);
  const std::string new_name = quoted_for_patch("b/" + path);
  const auto say_mode = [&](std::string_view what, const Entry& entry) {
    say(fmt::format("{} mode {:o}\n", what, static_cast<unsigned>(entry.mode)));
  };
  say(fmt::format("diff --git {} {}\n", old_name, new_name));
  if (!before) {
    say_mode("new file", *after);
  } else if (!after) {
    say_mode("deleted file", *before);
  } else if (before->mode != after->mode) {
    say_mode("old", *before);
    say_mode("new", *after);
    if (before->id == after->id) return;
  }
  const std::string no_id(2 * objects.raw_id_size(), '0');
  say(fmt::format("index {}..{}\n", before ? before->id : no_id, after ? after->id : no_id));
  if (form != DiffForm::patch) {
    say(fmt::format("Files {} and {} differ, and are too large to show\n", before ? old_name : "/dev/null",
                    after ? new_name : "/dev/null"));
    return;
  }
  say("GIT binary patch\n");
  // The second is for applying the patch in reverse.
  for (const auto& side : {after, before})
    write_literal(side ? objects.open("blob", side->id) : Content(), say);
}

}  // namespace

bool write_binary_patch(ObjectStore& objects, const std::string& path, const Difference& difference,
                        DiffForm form, const LineTaker& take) {
  try {
    write_file_patch(objects, path, difference, form, [&](std::string_view line) {
      if (!take(line)) throw NoMoreWanted();
    });
    return true;
  } catch (const NoMoreWanted&) {
    return false;
  }
}

}  // namespace bulkhead::clone
