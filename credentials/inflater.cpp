#include "credentials/inflater.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <new>

namespace bulkhead::credentials {

bool Inflater::knows(std::string_view encoding) {
  return encoding == "gzip" || encoding == "x-gzip" || encoding == "deflate";
}

Inflater::Inflater()
    : stream_(new z_stream{}, [](z_stream* stream) {
        ::inflateEnd(stream);
        delete stream;
      }) {
  constexpr int kEitherHeader = 32;
  if (inflateInit2(stream_.get(), MAX_WBITS + kEitherHeader) != Z_OK) throw std::bad_alloc();
}

std::optional<std::string> Inflater::feed(std::string_view piece) {
  if (!stream_) return std::nullopt;
  stream_->next_in = reinterpret_cast<const Bytef*>(piece.data());
  stream_->avail_in = static_cast<uInt>(piece.size());
  std::string plain;
  std::array<char, 16384> buffer;
  do {
    stream_->next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_->avail_out = buffer.size();
    int status = ::inflate(stream_.get(), Z_SYNC_FLUSH);
    plain.append(buffer.data(), buffer.size() - stream_->avail_out);
    // A gzip body may be several members, one after another.
    if (status == Z_STREAM_END) status = ::inflateReset(stream_.get());
    if ((status != Z_OK && status != Z_BUF_ERROR) || plain.size() > kSizeLimit) {
      stream_.reset();
      return std::nullopt;
    }
  } while (stream_->avail_in > 0 || stream_->avail_out == 0);
  return plain;
}

}  // namespace bulkhead::credentials
