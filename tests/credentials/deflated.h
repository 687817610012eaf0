#pragma once

#include <zlib.h>

#include <string>

namespace bulkhead::credentials {

inline std::string deflated(const std::string& text) {
  uLongf size = ::compressBound(text.size());
  std::string bytes(size, '\0');
  ::compress(reinterpret_cast<Bytef*>(bytes.data()), &size, reinterpret_cast<const Bytef*>(text.data()),
             text.size());
  return bytes.substr(0, size);
}

}  // namespace bulkhead::credentials
