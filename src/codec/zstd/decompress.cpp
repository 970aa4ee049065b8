#include "codec/zstd/decompress.hpp"

#include <algorithm>

#include "codec/copies/resolve.hpp"
#include "codec/zstd/checksum.hpp"
#include "codec/zstd/list_blocks.hpp"
#include "codec/zstd/literals.hpp"
#include "codec/zstd/source.hpp"

namespace parquetry::zstd {
namespace {

uint64_t scratch_bytes(const ScratchSizes& sizes) {
  return sizes.literals + sizes.sequences * sizeof(SequenceSlot) + sizes.blocks * sizeof(Block);
}

/// All pages, after CountBlocks.
struct Counted {
  std::span<const CompressedPage> pages;
  const CompressedPage* device_pages;
  Bookmarks bookmarks;
  uint64_t most_bookmarks;
};

/// `starts` has an entry for each page from `first` on, and then their total.
void run_batch(Device& device, const Counted& counted, uint32_t first,
               std::span<const ScratchSizes> starts, FaultSink faults) {
  const auto pages = counted.pages.subspan(first, starts.size() - 1);
  const CompressedPage* device_pages = counted.device_pages + first;
  const ScratchSizes& total = starts.back();
  const DeviceArray<ScratchSizes> device_starts(device, starts);
  const DeviceArray<Block> blocks(device, total.blocks);
  const DeviceArray<uint32_t> huffman_blocks(device, total.huffman_blocks);
  const DeviceArray<uint32_t> sequence_blocks(device, total.sequence_blocks);
  const DeviceArray<uint8_t> literals(device, total.literals + kSlackAfter);
  const DeviceArray<SequenceSlot> sequences(device, total.sequences);
  const DeviceArray<uint32_t> placed(device, pages.size());
  const Scratch scratch{device_starts.data(),   blocks.data(),   huffman_blocks.data(),
                        sequence_blocks.data(), literals.data(), sequences.data(),
                        placed.data()};

  device.fill(literals.data() + total.literals, 0, kSlackAfter);
  launch(device,
         ListBlocks{device_pages, first, item_count(pages.size()), counted.bookmarks, scratch},
         pages.size() + counted.most_bookmarks);
  launch(device, CopyLiterals{scratch.blocks}, uint64_t{total.blocks} * CopyLiterals::kSlices);
  // The states are long serial chains that leave the GPU mostly idle.
  SideBySide entropy(device);
  entropy.launch(FollowStates{scratch, total.sequence_blocks},
                 divide_up(total.sequence_blocks, FollowStates::kBlocks));
  entropy.launch(DecodeLiterals{scratch}, total.huffman_blocks);
  launch_blocks(device, PlaceSequences{scratch}, total.sequence_blocks);
  launch(device, PlaceBlocks{device_pages, scratch, faults}, pages.size());
  copies::resolve(device, pages, Source{device_pages, scratch}, faults);
  launch(device, CheckFrames{device_pages, scratch, faults},
         total.checksums == 0 ? 0 : total.blocks);
}

}  // namespace

uint64_t scratch_budget(std::span<const CompressedPage> pages) {
  constexpr uint64_t kLeast = 20'000'000;
  constexpr uint64_t kMost = 450'000'000;
  uint64_t output = 0;
  for (const CompressedPage& page : pages) output += page.target_size;
  return std::clamp(output + output / 2, kLeast, kMost);
}

void decompress(Device& device, std::span<const CompressedPage> pages, FaultSink faults,
                uint64_t budget) {
  const DeviceArray<CompressedPage> device_pages(device, pages);
  const DeviceArray<ScratchSizes> device_sizes(device, pages.size());
  uint64_t most_bookmarks = 0;
  for (const CompressedPage& page : pages) most_bookmarks += page.stored.size / Bookmark::kSpacing;
  const DeviceArray<Bookmark> bookmarks(device, most_bookmarks);
  const auto bookmark_count = DeviceArray<uint32_t>::zeroed(device, 1);
  const Counted counted{
      pages, device_pages.data(), {bookmarks.data(), bookmark_count.data()}, most_bookmarks};
  launch(device, CountBlocks{device_pages.data(), device_sizes.data(), counted.bookmarks, faults},
         pages.size());
  const HostArray<ScratchSizes> sizes = device_sizes.download_table(device);

  for (uint32_t first = 0, end = 0; first < pages.size(); first = end) {
    if (first != 0) device.wait();  // which frees the last batch's scratch
    HostVector<ScratchSizes> starts(1);
    starts.reserve(pages.size() - first + 1);
    do {
      starts.push_back(starts.back() + sizes[end++]);
    } while (end < pages.size() && scratch_bytes(starts.back() + sizes[end]) <= budget);
    run_batch(device, counted, first, starts, faults);
  }
}

}  // namespace parquetry::zstd
