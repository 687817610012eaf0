#include "runner/record/outputs.h"

#include <fcntl.h>

#include <fmt/format.h>

#include "clone/durability.h"
#include "policy/halt.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kConsoleHead = 1 << 20;
constexpr std::size_t kConsoleTail = 64 << 10;

// Lets `tail` grow to twice its size between cuts, so that a flood costs linear time.
void append_to_tail(std::string& tail, std::string_view piece, std::size_t size) {
  tail += piece;
  if (tail.size() > 2 * size) tail.erase(0, tail.size() - size);
}

// The end of a stream of which `unseen` bytes have not been shown yet.
std::string closing_part(std::string_view tail, std::size_t size, std::uint64_t unseen) {
  if (unseen <= size) return std::string(tail);
  return fmt::format("\n[bulkhead left out {} bytes]\n{}", unseen - size, tail.substr(tail.size() - size));
}

}  // namespace

void Capture::feed(std::string_view piece) {
  whole_.update(piece);
  bytes_ += piece.size();
  const std::string_view for_head = piece.substr(0, half_ - head_.size());
  head_ += for_head;
  append_to_tail(tail_, piece.substr(for_head.size()), half_);
}

std::string Capture::text() const {
  return head_ + closing_part(tail_, half_, bytes_ - head_.size());
}

std::string ends_of(std::string_view text, std::size_t limit) {
  Capture ends(limit);
  ends.feed(text);
  return ends.text();
}

std::optional<records::StoredText> Outputs::store(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const std::string hash = base::sha256_hex(text);
  const base::Path path = dir_ / hash;
  // A crash can leave a short file, and a power cut one of the right size.
  std::error_code missing;
  if (file_size(path, missing) != text.size() || base::read_file(path, text.size()) != text) {
    base::make_private_dirs(dir_);
    base::write_file(path, text);
    unsynced_.push_back(path);
  }
  return records::StoredText{hash, text.size()};
}

std::optional<records::StoredText> Outputs::store(const Capture& capture) {
  auto reference = store(capture.text());
  if (capture.truncated()) reference->whole = {capture.sha256(), capture.bytes()};
  return reference;
}

std::string Outputs::load(const std::optional<records::StoredText>& reference) const {
  if (!reference) return "";
  const std::string& hash = reference->sha256;
  auto text = base::read_file_if_present(dir_ / base::Path(hash).filename());
  if (!text || base::sha256_hex(*text) != hash) {
    throw policy::Halt(
        policy::HaltReason::invariant_failed,
        (dir_ / hash).string() + " is missing or changed, so the run can't go on; start a new one");
  }
  return std::move(*text);
}

void Outputs::sync() {
  if (unsynced_.empty()) return;
  clone::sync_files(unsynced_);
  unsynced_.clear();
}

Console::Console(const RunDir& run) : file_(base::open_file(run.console(), O_WRONLY | O_CREAT | O_APPEND)) {}

void Console::begin(std::string_view heading) {
  base::write_all(file_.get(), fmt::format("{}── {}\n", at_line_start_ ? "" : "\n", heading));
  at_line_start_ = true;
  written_ = 0;
  held_back_.clear();
}

void Console::write(std::string_view piece) {
  if (piece.empty()) return;
  const std::string_view now =
      piece.substr(0, kConsoleHead - std::min<std::uint64_t>(written_, kConsoleHead));
  base::write_all(file_.get(), now);
  append_to_tail(held_back_, piece.substr(now.size()), kConsoleTail);
  written_ += piece.size();
  at_line_start_ = piece.ends_with('\n');
}

void Console::end() {
  if (held_back_.empty()) return;
  base::write_all(file_.get(), closing_part(held_back_, kConsoleTail, written_ - kConsoleHead));
}

}  // namespace bulkhead::runner
