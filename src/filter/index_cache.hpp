// Keeps a row group's page indexes and bloom filters, so that each is read and parsed once.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "filter/page_index.hpp"

namespace parquetry {

/// For one row group, so that threads that prune a file don't share a lock. It serves any filter
/// and any thread. Its results live as long as it does.
class IndexCache {
 public:
  /// As read_offset_index().
  const std::vector<PageLocation>& offset_index(const Input& input, const ChunkInfo& info);
  /// One for each page of the offset index, or none.
  const std::vector<Statistics>& page_statistics(const Input& input, const ChunkInfo& info);
  /// False only if the chunk's bloom filter proves that it has none of these PLAIN values.
  bool may_have_any(const Input& input, const ChunkInfo& info, std::span<const std::string> values);

 private:
  template <class Map, class Make>
  const Map::mapped_type& find_or_make(Map& map, const Map::key_type& key, const Make& make);

  std::mutex mutex_;
  // By column.
  std::map<uint32_t, std::vector<PageLocation>> offset_indexes_;
  std::map<uint32_t, ColumnIndex> column_indexes_;
  std::map<uint32_t, Extent> bloom_filters_;
  /// By offset and size.
  std::map<std::pair<int64_t, int64_t>, std::vector<uint8_t>> bloom_slices_;
};

}  // namespace parquetry
