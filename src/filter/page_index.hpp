// A chunk's offset index and column index.
#pragma once

#include <vector>

#include "filter/chunk_notes.hpp"

namespace parquetry {

/// A data page, with its header.
struct PageLocation {
  int64_t offset = 0;
  int64_t size = 0;
  /// In its row group.
  int64_t first_row = 0;
};

/// Empty if the chunk has no offset index. Else the pages lie between the file's magic and its
/// footer, in order and without overlap; the first starts at row 0, and first rows never fall nor
/// pass the group's rows. Any thread may call it. Throws CorruptFileError, which names the row
/// group and the column but not the file.
std::vector<PageLocation> read_offset_index(const Input& input, const Footer& footer, size_t group,
                                            uint32_t column);

std::vector<PageLocation> read_offset_index(const ChunkNotes& chunk);

struct IndexedPage {
  int64_t first_row = 0;
  Statistics statistics;
};

/// The pages of a chunk in no list. Empty unless it has both indexes.
std::vector<IndexedPage> read_page_statistics(const ChunkNotes& chunk);

}  // namespace parquetry
