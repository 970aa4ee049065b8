// What the codecs' own libraries make of a stream, for our decompressors to be held against.
#pragma once

#include <snappy.h>

#include <optional>
#include <string>
#include <vector>

#include "codec/host_codecs.hpp"

namespace parquetry::test {

/// What the CPU path makes of it, if it takes it.
inline std::optional<std::string> by_host(Codec codec, std::string_view stream, size_t size) {
  // These have no byte to spare, for the sanitizers.
  const std::vector<uint8_t> stored(stream.begin(), stream.end());
  std::vector<uint8_t> plain(size);
  if (decompress_page(codec, stored, plain) != Fault::kNone) return std::nullopt;
  return std::string(plain.begin(), plain.end());
}

inline std::optional<std::string> by_library(Codec codec, std::string_view stream, size_t size) {
  if (codec != Codec::kSnappy) return by_host(codec, stream, size);
  size_t stated = 0;
  std::string plain;
  const bool taken = snappy::GetUncompressedLength(stream.data(), stream.size(), &stated) &&
                     stated == size && snappy::Uncompress(stream.data(), stream.size(), &plain);
  return taken ? std::optional(plain) : std::nullopt;
}

}  // namespace parquetry::test
