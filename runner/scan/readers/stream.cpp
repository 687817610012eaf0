#include "runner/scan/readers/stream.h"

#include <algorithm>

#include "runner/scan/readers/prefixes.h"
#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

constexpr std::size_t kLineLimit = 16384;
// Far more packages than run at one time.
constexpr std::size_t kChannelLimit = 256;
// As when concurrently starts pnpm.
constexpr int kPrefixDepth = 2;

bool is_plain_ascii(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char c) { return (c >= ' ' && c <= '~') || c == '\t'; });
}

}  // namespace

void Stream::feed(std::string_view piece) {
  while (!piece.empty()) {
    // One byte beyond the limit shows whether cutting there would split a character.
    const std::string_view window = piece.substr(0, kLineLimit + 1 - pending_.size());
    const auto end = window.find('\n');
    piece.remove_prefix(end == std::string_view::npos ? window.size() : end + 1);
    pending_ += window.substr(0, end);
    if (end != std::string_view::npos) {
      read_part(pending_, true);
      pending_.clear();
    } else if (pending_.size() > kLineLimit) {
      // The cut moves back before a tag that it would split, for the sake of report files.
      const auto tag = pending_.rfind('<');
      const bool near_tag = tag != std::string::npos && tag + 16 > kLineLimit;
      const std::size_t size = near_tag ? tag : clipped(pending_, kLineLimit).size();
      read_part(std::string_view(pending_).substr(0, size), false);
      pending_.erase(0, size);
    }
  }
}

void Stream::close() {
  if (!pending_.empty()) read_part(pending_, true);
  for (auto& audience : audiences_) audience.close();
}

void Stream::read_part(std::string_view bytes, bool ends_line) {
  if (ends_line && bytes.ends_with('\r')) bytes.remove_suffix(1);
  std::string cleaned;
  if (!is_plain_ascii(bytes)) bytes = cleaned = base::printable(bytes);
  if (mid_line_) {
    for (const auto& reader : audience_of("").readers) reader->read_more(bytes);
  } else {
    read_line(bytes);
  }
  mid_line_ = !ends_line;
  if (ends_line) ++line_number_;
}

// A prefix is only a guess, so the line is read both with it and without. Readers find no run in the wrong
// one.
void Stream::read_line(std::string_view text) {
  std::string label;
  for (int depth = 0;; ++depth) {
    const auto prefixed = depth < kPrefixDepth ? split_prefix(text) : std::nullopt;
    audience_of(label).hear(text, line_number_, prefixed.has_value());
    if (!prefixed) return;
    label = qualified(label, ": ", prefixed->label);
    text = prefixed->rest;
  }
}

Stream::Audience& Stream::audience_of(const std::string& label) {
  if (!audiences_.empty() && audiences_.front().channel.label == label) return audiences_.front();
  if (const auto found = by_label_.find(label); found != by_label_.end()) {
    audiences_.splice(audiences_.begin(), audiences_, found->second);
    return audiences_.front();
  }
  if (audiences_.size() == kChannelLimit) {
    audiences_.back().close();
    by_label_.erase(audiences_.back().channel.label);
    audiences_.pop_back();
  }
  Audience& audience = audiences_.emplace_front();
  by_label_[label] = audiences_.begin();
  audience.channel = {label, standard_error_};
  for (const auto& kind : kReaderKinds) {
    // Prefixes do not get in the way of a report file's tags, so it would be found twice.
    if (kind.runner.report_file && !label.empty()) continue;
    audience.readers.push_back(kind.make(RunCollector(findings_, audience.channel, kind.runner)));
  }
  return audience;
}

void Stream::Audience::hear(std::string_view text, std::size_t number, bool prefixed) {
  const std::string_view trimmed = base::trim(text);
  if (trimmed.empty()) {
    after_blank = true;
    return;
  }
  const Line line{text,    trimmed, indent_of(text), number, previous, std::exchange(after_blank, false),
                  prefixed};
  for (const auto& reader : readers) reader->read(line);
  // Only now, as this line may be the one that tells a reader that the last package's run is over.
  if (is_package_heading(text)) channel.section = std::hash<std::string_view>()(text);
  previous = text.substr(0, kNameLimit);
}

void Stream::Audience::close() {
  for (const auto& reader : readers) reader->close();
}

}  // namespace bulkhead::runner::readers
