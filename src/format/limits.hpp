// The stated limits (docs/robustness.md). All other sizes are judged by the memory that there is.
#pragma once

#include <cstdint>

namespace parquetry {

inline constexpr uint32_t kMaxFooterBytes = INT32_MAX;

/// Columns and the groups around them.
inline constexpr uint32_t kMaxSchemaElements = 4'000'000;

/// Groups inside each other. It bounds every recursion over a schema.
inline constexpr uint32_t kMaxSchemaDepth = 512;
/// Optional and repeated fields inside each other, and repeated ones alone.
inline constexpr uint32_t kMaxDefinitionLevel = 255;
inline constexpr uint32_t kMaxRepetitionLevel = 127;

/// Of one geospatial column's CRS, and of all that columns take from the key-value metadata.
inline constexpr uint32_t kMaxCrsBytes = 1 << 20;
inline constexpr uint32_t kMaxSharedCrsBytes = 64 << 20;

/// The format numbers an encrypted file's row groups, columns and pages in 16 signed bits.
inline constexpr uint32_t kMaxEncryptedOrdinal = INT16_MAX;

/// A Variant's objects and arrays inside each other, where all of it is walked.
inline constexpr uint32_t kMaxVariantDepth = 1000;

// A page may have all that its header's 32-bit fields can say: 2^31 - 1 bytes, and as many values.

}  // namespace parquetry
