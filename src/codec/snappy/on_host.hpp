// Snappy on one host thread. It is up to twice as fast as libsnappy, which calls memmove for each
// element when GCC has built it.
#pragma once

#include <span>

#include "base/fault.hpp"

namespace parquetry {

/// Fills all of `target`, or says why not. It touches no byte outside the two, which are each
/// smaller than 2 GiB.
Fault decompress_snappy(std::span<const uint8_t> stored, std::span<uint8_t> target);

}  // namespace parquetry
