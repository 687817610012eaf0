#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "base/crypto.h"
#include "runner/record/mask.h"
#include "runner/record/records.h"
#include "runner/record/store.h"

namespace bulkhead::runner {

// Keeps the two ends of a stream of any length, and the hash of all of it.
class Capture {
 public:
  explicit Capture(std::size_t limit) : half_(limit / 2) {}

  void feed(std::string_view piece);
  // With a line in place of whatever was left out.
  std::string text() const;
  std::uint64_t bytes() const { return bytes_; }
  bool truncated() const { return bytes_ > 2 * half_; }
  std::string sha256() const { return whole_.hex(); }

 private:
  std::size_t half_;
  std::string head_;
  std::string tail_;
  std::uint64_t bytes_ = 0;
  base::Hasher whole_;
};

// What a Capture of that limit keeps of a text that is already whole.
std::string ends_of(std::string_view text, std::size_t limit);

// Texts too long for the journal live beside it, named by their hash.
class Outputs {
 public:
  // With a mask, texts are stored masked, and loaded with the values that it can put back.
  explicit Outputs(const RunDir& run, const Mask* mask = nullptr) : dir_(run.outputs()), mask_(mask) {}

  // Both return the reference for the journal, which is nothing for no text. A capture must have been fed
  // masked text, so that its cut halves no value.
  std::optional<records::StoredText> store(std::string_view text);
  std::optional<records::StoredText> store(const Capture& capture);
  // Throws if the text is not the one referred to.
  std::string load(const std::optional<records::StoredText>& reference) const;
  // Its standard output, then its standard error.
  std::string printed_by(const records::Step& step) const { return load(step.stdout_) + load(step.stderr_); }
  void sync();

 private:
  std::optional<records::StoredText> write(std::string_view text);

  base::Path dir_;
  const Mask* mask_;
  std::vector<base::Path> unsynced_;
};

// What the steps printed, as it came, for `logs`. A step's share is bounded, and its end always shown.
class Console {
 public:
  explicit Console(const RunDir& run);

  void begin(std::string_view heading);
  void write(std::string_view piece);
  // Any thread may call this, while another writes.
  void show_action(std::string_view line);
  void end();

 private:
  void put(std::string_view text);

  std::mutex mutex_;
  base::Fd file_;
  std::uint64_t written_ = 0;
  std::string held_back_;
  bool at_line_start_ = true;
};

}  // namespace bulkhead::runner
