#include "filter/index_cache.hpp"

#include <algorithm>

#include "filter/bloom_filter.hpp"
#include "io/range_input.hpp"

namespace parquetry {
namespace {

/// A bloom filter may take megabytes, so only the slices that are asked about are read.
constexpr int64_t kBloomSliceSize = 4096;

/// A remote chunk's two indexes lie apart, and take one round trip together.
void read_ahead_indexes(const Input& input, const ChunkInfo& info) {
  const RangeInput* remote = as_remote(input.stored());
  if (remote == nullptr) return;
  std::vector<ByteRange> ranges;
  for (const auto& [offset, size] : {info.offset_index, info.column_index}) {
    if (size <= 0 || size > info.room_at(offset)) return;
    ranges.push_back({offset, offset + size});
  }
  remote->read_ahead(std::move(ranges));
}

}  // namespace

template <class Map, class Make>
const Map::mapped_type& IndexCache::find_or_make(Map& map, const Map::key_type& key,
                                                 const Make& make) {
  std::unique_lock lock(mutex_);
  if (const auto found = map.find(key); found != map.end()) return found->second;
  // A read may be slow, or call back into Python. If two threads race, the first one's is kept.
  lock.unlock();
  auto made = make();
  lock.lock();
  return map.try_emplace(key, std::move(made)).first->second;
}

const std::vector<PageLocation>& IndexCache::offset_index(const Input& input,
                                                          const ChunkInfo& info) {
  return find_or_make(offset_indexes_, info.column, [&] { return read_offset_index(input, info); });
}

const std::vector<Statistics>& IndexCache::page_statistics(const Input& input,
                                                           const ChunkInfo& info) {
  const auto read = [&] {
    read_ahead_indexes(input, info);
    return read_column_index(input, info, offset_index(input, info));
  };
  return find_or_make(column_indexes_, info.column, read).pages;
}

bool IndexCache::may_have_any(const Input& input, const ChunkInfo& info,
                              std::span<const std::string> values) {
  const Extent blocks =
      find_or_make(bloom_filters_, info.column, [&] { return find_bloom_blocks(input, info); });
  const auto may_have = [&](const std::string& value) {
    const BloomProbe probe(value, blocks.size);
    // An encrypted one is authenticated as a whole.
    const int64_t size = info.chunk().encrypted ? blocks.size : kBloomSliceSize;
    const int64_t start = probe.offset() / size * size;
    const Extent slice{blocks.offset + start, std::min(size, blocks.size - start)};
    const std::vector<uint8_t>& bytes = find_or_make(bloom_slices_, {slice.offset, slice.size},
                                                     [&] { return info.read(input, slice); });
    return std::ssize(bytes) != slice.size || probe.passes(&bytes[probe.offset() - start]);
  };
  return blocks.size == 0 || std::ranges::any_of(values, may_have);
}

}  // namespace parquetry
