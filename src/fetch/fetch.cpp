#include "fetch/fetch.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "device/slices.hpp"
#include "lanes/loads.hpp"

namespace parquetry {
namespace {

/// Bytes that follow one another in the input, and where they go in the copy.
struct Extent {
  int64_t offset = 0;
  size_t size = 0;
  size_t place = 0;

  [[nodiscard]] size_t end() const { return place + size; }
};

/// The wanted bytes, each once and in the input's order, with no gaps: one extent's bytes are the
/// next one's slack.
struct Packing {
  std::vector<Extent> extents;
  std::vector<size_t> chunk_places;
};

Packing pack_chunks(std::span<const ChunkRange> chunks) {
  std::vector<size_t> order(chunks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t index) { return chunks[index].offset; });

  std::vector<Extent> extents{{.place = kSlackBefore}};
  std::vector<size_t> places(chunks.size());
  for (const size_t index : order) {
    const ChunkRange& chunk = chunks[index];
    if (static_cast<size_t>(chunk.offset - extents.back().offset) > extents.back().size) {
      extents.push_back({.offset = chunk.offset, .place = extents.back().end()});
    }
    Extent& extent = extents.back();
    const auto within = static_cast<size_t>(chunk.offset - extent.offset);
    extent.size = std::max(extent.size, within + static_cast<size_t>(chunk.size));
    places[index] = extent.place + within;
  }
  return {std::move(extents), std::move(places)};
}

/// Fills `slice`, which lies at `place` in the copy. What no extent covers is slack.
void read_slice(const Input& input, std::span<const Extent> extents, size_t place,
                std::span<uint8_t> slice) {
  const size_t slack_before = place == 0 ? kSlackBefore : 0;
  std::memset(slice.data(), 0, slack_before);
  place += slack_before;
  slice = slice.subspan(slack_before);
  for (auto extent = std::ranges::upper_bound(extents, place, {}, &Extent::end);
       extent != extents.end() && !slice.empty(); ++extent) {
    const size_t size = std::min(slice.size(), extent->end() - place);
    input.read(extent->offset + static_cast<int64_t>(place - extent->place), slice.first(size));
    place += size;
    slice = slice.subspan(size);
  }
  std::ranges::fill(slice, 0);
}

}  // namespace

FetchedChunks fetch_chunks(Device& device, const Input& input, std::span<const ChunkRange> chunks) {
  FetchedChunks fetched;
  fetched.starts.reserve(chunks.size());
  if (const uint8_t* file = input.in_place(device.id()); file != nullptr || chunks.empty()) {
    for (const ChunkRange& chunk : chunks) fetched.starts.push_back(file + chunk.offset);
    return fetched;
  }

  const Packing packing = pack_chunks(chunks);
  const size_t size = packing.extents.back().end() + kSlackAfter;
  fetched.memory = device.allocate(size);
  uint8_t* const copy = fetched.memory.get();
  for (const size_t place : packing.chunk_places) fetched.starts.push_back(copy + place);

  const std::vector<Parcel> slices = cut_into_parcels(copy, size);
  device.deliver(slices, [&](size_t index, uint8_t* bytes) {
    read_slice(input, packing.extents, slices[index].target - copy, {bytes, slices[index].size});
  });
  return fetched;
}

}  // namespace parquetry
