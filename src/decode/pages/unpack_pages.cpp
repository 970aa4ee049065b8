#include "decode/pages/unpack_pages.hpp"

#include <algorithm>

#include "base/host_threads.hpp"
#include "decode/pages/clear_gaps.hpp"
#include "device/launch.hpp"

namespace parquetry {
namespace {

constexpr size_t kTargetAlignment = 16;
constexpr size_t kSlack = 64;

StoredBytes body_of(const BatchChunks& source, const StoredPage& page, size_t index,
                    uint32_t skipped) {
  const uint64_t position = page.position + skipped;
  return {source.chunks[page.chunk].bytes + position,
          source.ranges[page.chunk].offset + static_cast<int64_t>(position),
          page.header.compressed_size - skipped, static_cast<uint32_t>(index)};
}

/// Lists the pages to decompress, in blocks that threads can take side by side.
class CompressedList {
 public:
  CompressedList(const BatchChunks& source, std::span<const StoredPage> pages)
      : source_(source), pages_(pages), before_(divide_up(pages.size(), kChunksPerTask) + 1) {
    for_each_block([&](size_t block) {
      before_[block + 1] = visit(block, {}, [](const CompressedPage&, Sums) {});
    });
    for (size_t block = 1; block < before_.size(); ++block) {
      before_[block].pages += before_[block - 1].pages;
      before_[block].bytes += before_[block - 1].bytes;
      before_[block].has_checksum |= before_[block - 1].has_checksum;
    }
  }

  [[nodiscard]] size_t target_bytes() const { return before_.back().bytes; }
  /// Whether any wanted page has one.
  [[nodiscard]] bool has_checksum() const { return before_.back().has_checksum; }

  /// Gives the pages their bodies, one after another from `targets` on.
  HostArray<CompressedPage> place(uint8_t* targets, std::span<const uint8_t*> bodies) const {
    HostArray<CompressedPage> listed(before_.back().pages);
    for_each_block([&](size_t block) {
      visit(block, before_[block], [&](CompressedPage page, Sums before) {
        bodies[page.stored.page] = page.target = targets + before.bytes;
        listed[before.pages] = page;
      });
    });
    return listed;
  }

 private:
  struct Sums {
    size_t pages = 0;
    size_t bytes = 0;
    bool has_checksum = false;
  };

  template <class Work>
  void for_each_block(const Work& work) const {
    in_blocks(before_.size() - 1, 2, [&](size_t begin, size_t end) {
      for (size_t block = begin; block < end; ++block) work(block);
    });
  }

  template <class Take>
  Sums visit(size_t block, Sums sums, const Take& take) const {
    const size_t end = std::min((block + 1) * kChunksPerTask, pages_.size());
    for (size_t index = block * kChunksPerTask; index < end; ++index) {
      const StoredPage& page = pages_[index];
      if (!page.wanted) continue;
      const PageHeader& header = page.header;
      sums.has_checksum |= header.has_checksum;
      const Codec codec = source_.ranges[page.chunk].codec;
      // A V2 page's levels are never compressed.
      const uint32_t levels = header.repetition_size + header.definition_size;
      if (codec == Codec::kUncompressed || !header.compressed || header.compressed_size <= levels ||
          header.uncompressed_size <= levels) {
        continue;
      }
      const uint32_t size = header.uncompressed_size - levels;
      take({body_of(source_, page, index, levels), nullptr, size, codec}, sums);
      ++sums.pages;
      sums.bytes += round_up<size_t>(size, kTargetAlignment);
    }
    return sums;
  }

  const BatchChunks& source_;
  std::span<const StoredPage> pages_;
  /// For each block, and for the end.
  std::vector<Sums> before_;
};

void verify_bodies(Device& device, const BatchChunks& source, std::span<const StoredPage> pages,
                   FaultSink faults) {
  HostVector<ChecksummedPage> checksummed;
  for (size_t index = 0; index < pages.size(); ++index) {
    const StoredPage& page = pages[index];
    if (!page.wanted || !page.header.has_checksum) continue;
    checksummed.push_back({body_of(source, page, index, 0), page.header.checksum});
  }
  verify_checksums(device, checksummed, faults);
}

}  // namespace

PageBodies unpack_pages(Device& device, const Input& input, const BatchChunks& source,
                        std::span<const StoredPage> pages, FaultSink faults) {
  const CompressedList list(source, pages);
  if (list.has_checksum()) verify_bodies(device, source, pages, faults);
  PageBodies bodies{.pointers = HostVector<const uint8_t*>(pages.size()),
                    .bytes = list.target_bytes()};
  if (bodies.bytes == 0) return bodies;

  bodies.memory = device.allocate(bodies.bytes + 2 * kSlack);
  uint8_t* targets = bodies.memory.get() + kSlack;
  device.fill(targets + bodies.bytes - kTargetAlignment, 0, kTargetAlignment + kSlack);
  const HostArray<CompressedPage> compressed = list.place(targets, bodies.pointers);
  bodies.on_device = DeviceArray<const uint8_t*>(device, bodies.pointers);
  launch(device, ClearGaps{bodies.on_device.data()}, pages.size());
  decompress_pages(device, host_source(input), compressed, faults);
  return bodies;
}

HostSource host_source(const Input& input) {
  // The GPU is nearer than a remote file, whose fetch has waited for its copies.
  if (input.is_remote()) return {};
  return {input.in_place(DeviceId{}), std::bind_front(&Input::read, &input)};
}

}  // namespace parquetry
