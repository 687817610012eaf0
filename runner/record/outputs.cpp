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
  return mask_ == nullptr ? write(text) : write(mask_->apply(text));
}

std::optional<records::StoredText> Outputs::write(std::string_view text) {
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
  auto reference = write(capture.text());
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
  return mask_ == nullptr ? std::move(*text) : mask_->restore(*text);
}

void Outputs::sync() {
  if (unsynced_.empty()) return;
  clone::sync_files(unsynced_);
  unsynced_.clear();
}

Console::Console(const RunDir& run) : file_(base::open_file(run.console(), O_WRONLY | O_CREAT | O_APPEND)) {}

void Console::begin(std::string_view heading) {
  const std::scoped_lock lock(mutex_);
  put(fmt::format("{}── {}\n", at_line_start_ ? "" : "\n", heading));
  written_ = 0;
  held_back_.clear();
}

void Console::write(std::string_view piece) {
  const std::scoped_lock lock(mutex_);
  const std::string_view now =
      piece.substr(0, kConsoleHead - std::min<std::uint64_t>(written_, kConsoleHead));
  put(now);
  append_to_tail(held_back_, piece.substr(now.size()), kConsoleTail);
  written_ += piece.size();
}

void Console::show_action(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  put(fmt::format("{}» {}\n", at_line_start_ ? "" : "\n", line));
}

void Console::end() {
  const std::scoped_lock lock(mutex_);
  if (!held_back_.empty()) put(closing_part(held_back_, kConsoleTail, written_ - kConsoleHead));
}

void Console::put(std::string_view text) {
  if (text.empty()) return;
  base::write_all(file_.get(), text);
  at_line_start_ = text.ends_with('\n');
}

}  // namespace bulkhead::runner
