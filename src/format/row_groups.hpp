// The footer's row groups and column chunks.
#pragma once

#include <span>
#include <vector>

#include "base/host_vector.hpp"
#include "format/format.hpp"

namespace parquetry {

class ThriftReader;

/// Numbers are as the file has them, valid or not.
struct Chunk {
  int64_t num_values = 0;
  int64_t compressed_size = 0;
  int64_t uncompressed_size = 0;
  int64_t data_offset = 0;
  /// Writers leave it out or make it 0 where there is no dictionary.
  int64_t dictionary_offset = 0;
  /// The sum of encoding_stats, if there are any; else 0.
  uint32_t pages = 0;
  /// Bit e is set if Encoding e is listed. The last bit stands for all that are higher.
  uint32_t encodings = 0;
  /// Where its ColumnChunk starts among the footer's bytes.
  uint32_t position = 0;
  PhysicalType physical = PhysicalType::kBoolean;
  Codec codec = Codec::kUncompressed;
  /// Its pages are in another file.
  bool external = false;
  bool encrypted = false;
  /// It is encrypted, and its key is not known. Its numbers may then be missing too.
  bool locked = false;
};

struct RowGroup {
  int64_t rows = 0;
  HostVector<Chunk> chunks;
};

/// Reads a list of RowGroup. If the reader fails, the result is the row groups before the failure.
HostVector<RowGroup> read_row_groups(ThriftReader& reader);

/// Fills a chunk from its decrypted ColumnMetaData. False if that is malformed.
bool parse_column_metadata(std::span<const uint8_t> bytes, Chunk& chunk);

}  // namespace parquetry
