// The page header, parsed alike on the host and on the GPU.
#pragma once

#include "footer/format.hpp"

namespace parquetry {

/// Every size and count is below 2^31.
struct PageHeader {
  uint32_t header_size = 0;
  uint32_t compressed_size = 0;
  uint32_t uncompressed_size = 0;
  /// num_values of a data or dictionary page; 0 for other types.
  uint32_t entries = 0;
  uint32_t checksum = 0;
  /// V2 only. Together they are within both sizes.
  uint32_t repetition_size = 0;
  uint32_t definition_size = 0;
  PageType type = PageType::kData;
  Encoding encoding = Encoding::kPlain;
  /// V1 only.
  Encoding repetition_encoding = Encoding::kRle;
  Encoding definition_encoding = Encoding::kRle;
  bool has_checksum = false;
  /// False only where a V2 header says so.
  bool compressed = true;
};

/// Parses the header at `bytes`, of which `available` may be read. False if it is malformed. It
/// doesn't check that the page's body is within `available`.
PQ_INLINE bool parse_page_header(const uint8_t* bytes, uint64_t available, PageHeader& header);

}  // namespace parquetry
