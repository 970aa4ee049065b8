// Every codec on one host thread. All but Snappy are left to their usual libraries.
#pragma once

#include <span>

#include "base/fault.hpp"
#include "format/format.hpp"

namespace parquetry {

/// Fills all of `target`, or says why not. Both sizes are below 2^31. Any thread may call it.
/// Throws UnsupportedError for LZO and unknown codecs.
Fault decompress_page(Codec codec, std::span<const uint8_t> stored, std::span<uint8_t> target);

}  // namespace parquetry
