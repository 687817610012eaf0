#include "clone/deflater.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

namespace bulkhead::clone {

Deflater::Deflater(std::uint64_t size, Content::Sink sink)
    : stream_(std::make_unique<z_stream>()), sink_(std::move(sink)) {
  // Setting the compressor up costs more than it saves on what fits one disk block anyway.
  const int level = size < 4000 ? Z_NO_COMPRESSION : Z_BEST_SPEED;
  if (deflateInit(stream_.get(), level) != Z_OK) throw std::bad_alloc();
}

Deflater::~Deflater() {
  ::deflateEnd(stream_.get());
}

void Deflater::feed(std::string_view piece) {
  run(piece, Z_NO_FLUSH);
}

void Deflater::finish() {
  run("", Z_FINISH);
}

void Deflater::run(std::string_view piece, int flush) {
  std::array<char, 65536> buffer;
  stream_->next_in = reinterpret_cast<const Bytef*>(piece.data());
  stream_->avail_in = static_cast<uInt>(piece.size());
  do {
    stream_->next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_->avail_out = buffer.size();
    ::deflate(stream_.get(), flush);
    sink_({buffer.data(), buffer.size() - stream_->avail_out});
  } while (stream_->avail_out == 0);
}

}  // namespace bulkhead::clone
