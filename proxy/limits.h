#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

// What a zone or a server can make the proxy hold or wait for. docs/egress.md lists each of these.
namespace bulkhead::proxy {

inline constexpr std::size_t kMaxHeaderBytes = 64 << 10;
inline constexpr std::size_t kMaxHeaderFields = 256;
inline constexpr std::size_t kMaxChunkLineBytes = 4 << 10;
inline constexpr std::size_t kMaxClientHelloBytes = 32 << 10;

// Only a request to the model is held whole. Other bodies pass through, and have no limit.
inline constexpr std::size_t kMaxModelRequestBytes = 32 << 20;
inline constexpr std::size_t kMaxHeldModelBytes = 128 << 20;

inline constexpr std::size_t kMaxConnections = 2048;
inline constexpr std::size_t kMaxIdleUpstreams = 64;
inline constexpr std::size_t kMaxNamesPerStep = 16384;

inline constexpr std::uint64_t kMaxLogBytes = 1 << 30;
inline constexpr std::uint64_t kMaxDenialsLoggedPerStep = 10000;
inline constexpr std::size_t kMaxLoggedTextBytes = 1024;
inline constexpr std::size_t kMaxRefusedHosts = 100;

inline constexpr std::chrono::seconds kDialTimeout{10};
inline constexpr std::chrono::seconds kHandshakeTimeout{30};
inline constexpr std::chrono::minutes kSilenceTimeout{30};
inline constexpr std::chrono::seconds kUpstreamReuseTime{20};

}  // namespace bulkhead::proxy
