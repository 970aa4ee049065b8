// Parquet's enumerations, with the values that the format gives them.
#pragma once

#include "base/lanes/portable.hpp"

namespace parquetry {

enum class PhysicalType : uint8_t {
  kBoolean = 0,
  kInt32 = 1,
  kInt64 = 2,
  kInt96 = 3,
  kFloat = 4,
  kDouble = 5,
  kByteArray = 6,
  kFixedLenByteArray = 7,
};

/// A file may hold other values; those past 255 are kept as 255.
enum class Encoding : uint8_t {
  kPlain = 0,
  kPlainDictionary = 2,
  kRle = 3,
  kBitPacked = 4,
  kDeltaBinaryPacked = 5,
  kDeltaLengthByteArray = 6,
  kDeltaByteArray = 7,
  kRleDictionary = 8,
  kByteStreamSplit = 9,
  kAlp = 10,
  /// Only proposed, with this value in the implementations that have ALP too.
  kFsst = 11,
};

enum class Codec : uint8_t {
  kUncompressed = 0,
  kSnappy = 1,
  kGzip = 2,
  kLzo = 3,
  kBrotli = 4,
  kLegacyLz4 = 5,
  kZstd = 6,
  kLz4Raw = 7,
};

enum class PageType : uint8_t { kData = 0, kIndex = 1, kDictionary = 2, kDataV2 = 3 };

/// A file's number as one of the enumerations above. Any that doesn't fit becomes 255.
template <class Enum>
PQ_INLINE Enum to_enum(int32_t value) {
  return static_cast<Enum>(min_of(static_cast<uint32_t>(value), 255U));
}

}  // namespace parquetry
