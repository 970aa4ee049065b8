// How kernels report bad input: one word on the device, which the host reads when it next waits.
#pragma once

#include "base/lanes/atomics.hpp"

namespace parquetry {

/// Of several faults in one page, the first in this list is reported.
enum class Fault : uint8_t {
  kNone,
  kChecksum,
  kCompressedStream,
  kDecompressedSize,
  kPageHeader,
  kPageSize,
  kMissingPages,
  kExtraValues,
  kSecondDictionary,
  kMissingDictionary,
  kUnknownEncoding,
  kEncodingForType,
  kLevelEncoding,
  kLevelSize,
  kShortLevels,
  kLevelRange,
  kRepetition,
  kRowCount,
  kSiblingLevels,
  kFixedListSize,
  kNullKey,
  kRunValue,
  kIndexWidth,
  kDeltaHeader,
  kDeltaBlockSize,
  kDeltaMiniblockSize,
  kDeltaWidth,
  kAlpMode,
  kAlpHeader,
  kAlpVector,
  kStringLength,
  kPrefixLength,
  kShortValues,
  kSplitSize,
  kDictionaryIndex,
  kValueLength,
  kDecimalRange,
  kInt96Range,
  kInt96Digits,
  kTimestampRange,
  kLegacyCalendar,
  kNotUtf8,
};

/// The cause, for an error message.
const char* describe(Fault fault);

struct FaultSink {
  static constexpr uint64_t kClear = ~uint64_t{0};

  /// The least (page, fault) raised, so that the same file always gives the same error.
  uint64_t* word = nullptr;

  PQ_INLINE void raise(uint32_t page, Fault fault) const {
    atomic_min(word, uint64_t{page} << 8 | static_cast<uint8_t>(fault));
  }
};

}  // namespace parquetry
