// Where a column chunk lies in its file, and the errors about it. They don't name the file.
#pragma once

#include "base/fault.hpp"
#include "format/footer.hpp"
#include "parquetry/error.hpp"

namespace parquetry {

/// One column's pages in one row group.
struct ChunkRange {
  /// The bytes lie after the file's magic and before its footer.
  int64_t offset = 0;
  int64_t size = 0;
  /// With nulls and empty lists. Not negative.
  int64_t num_values = 0;
  /// Its pages, if the footer tells; else 0. Only a hint.
  uint32_t pages = 0;
  Codec codec = Codec::kUncompressed;
  /// The bytes before its first data page, if the footer tells; else 0. Only a hint.
  uint32_t dictionary_size = 0;
};

/// Throws unless the chunk lies within the file.
ChunkRange locate_chunk(const Footer& footer, int64_t group, uint32_t column);
/// Also throws if the footer shows that the chunk can't be decoded.
ChunkRange readable_chunk(const Footer& footer, int64_t group, uint32_t column);

/// The offset of a chunk's first page, valid or not.
int64_t first_page(const Chunk& chunk);

/// A chunk's data pages: as many as the footer has `stated`, or else by the usual writers' limits.
int64_t likely_pages(uint32_t stated, int64_t bytes, int64_t rows);

inline int64_t likely_pages(const Chunk& chunk, int64_t rows) {
  return likely_pages(chunk.pages, chunk.uncompressed_size, rows);
}

ErrorLocation chunk_location(const Footer& footer, int64_t group, uint32_t column);

/// Throws the error for a fault. `encoding` is named if it is the cause.
[[noreturn]] void refuse_page(ErrorLocation chunk, uint64_t page, Fault fault,
                              Encoding encoding = {});

}  // namespace parquetry
