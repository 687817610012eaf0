#pragma once

#include <memory>
#include <string_view>

#include "clone/content.h"

struct z_stream_s;

namespace bulkhead::clone {

// Compresses piece by piece, in zlib's format.
class Deflater {
 public:
  // `size` is about how much will be fed.
  Deflater(std::uint64_t size, Content::Sink sink);
  ~Deflater();

  void feed(std::string_view piece);
  void finish();

 private:
  void run(std::string_view piece, int flush);

  std::unique_ptr<z_stream_s> stream_;
  Content::Sink sink_;
};

}  // namespace bulkhead::clone
