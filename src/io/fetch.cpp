#include "io/fetch.hpp"

#include <oneapi/tbb/parallel_sort.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/lanes/loads.hpp"
#include "device/slices.hpp"
#include "io/decrypted_input.hpp"
#include "io/remote_fetch.hpp"

namespace parquetry {
namespace {

using Extent = Fetch::Extent;

/// Where the first extent goes. AMD's Zen 3 copies at under a third of its speed if the target lies
/// 1 to 31 bytes further into its page than the source. This keeps clear of that, from the page
/// cache and from a buffer that starts up to 64 bytes into a page.
size_t first_place(int64_t offset) {
  constexpr size_t kPeriod = 128;
  constexpr size_t kDistance = 96;
  return kSlackBefore + (static_cast<size_t>(offset) + kDistance - kSlackBefore) % kPeriod;
}

HostVector<Extent> join_chunks(std::span<const ChunkRange> chunks) {
  int64_t first = INT64_MAX;
  int64_t end = 0;
  size_t total = 0;
  for (const ChunkRange& chunk : chunks) {
    first = std::min(first, chunk.offset);
    end = std::max(end, chunk.offset + chunk.size);
    total += chunk.size;
  }
  // Most reads leave no gap, and then their chunks needn't be sorted.
  const auto span = static_cast<size_t>(end - first);
  if (span <= total) return {{first, span, first_place(first)}};

  HostVector<Extent> sorted;
  sorted.reserve(chunks.size());
  for (const ChunkRange& chunk : chunks) {
    sorted.push_back({chunk.offset, static_cast<size_t>(chunk.size)});
  }
  const auto earlier = [](const Extent& a, const Extent& b) { return a.offset < b.offset; };
  has_host_threads() ? tbb::parallel_sort(sorted, earlier)
                     : std::sort(sorted.begin(), sorted.end(), earlier);
  HostVector<Extent> extents{{.offset = first, .place = first_place(first)}};
  for (const Extent& chunk : sorted) {
    if (static_cast<size_t>(chunk.offset - extents.back().offset) > extents.back().size) {
      extents.push_back({.offset = chunk.offset, .place = extents.back().end()});
    }
    Extent& extent = extents.back();
    extent.size = std::max(extent.size, (chunk.offset - extent.offset) + chunk.size);
  }
  return extents;
}

/// Fills `slice`, which lies at `place` in the copy. What no extent covers is slack.
void read_slice(const Input& input, std::span<const Extent> extents, size_t place,
                std::span<uint8_t> slice) {
  const size_t slack_before = place == 0 ? extents[0].place : 0;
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

Fetch::Fetch(Device& device, const Input& input, std::span<const ChunkRange> chunks)
    : device_(device), input_(input), chunks_(chunks), base_(input.in_place(device.id())) {
  if (base_ != nullptr || chunks.empty()) return;
  extents_ = join_chunks(chunks);
  memory_ = device.allocate(copy_size());
  base_ = memory_.get();
}

const uint8_t* Fetch::start(size_t chunk) const {
  const int64_t offset = chunks_[chunk].offset;
  if (in_place()) return base_ + offset;
  const Extent& extent = std::ranges::upper_bound(extents_, offset, {}, &Extent::offset)[-1];
  return base_ + extent.place + (offset - extent.offset);
}

size_t Fetch::copy_size() const { return extents_.back().end() + kSlackAfter; }

std::vector<StagingSlice> Fetch::cut(Prefetcher& held) const {
  return input_.decrypts() ? cut_between_pages(input_, extents_, memory_.get(), copy_size(), held)
                           : cut_into_slices(memory_.get(), copy_size());
}

void Fetch::fill(const StagingSlice& slice, uint8_t* bytes) const {
  read_slice(input_, extents_, slice.target - base_, {bytes, slice.size});
}

void Fetch::run(const FetchWatch& watch) const {
  if (in_place()) return;
  const size_t size = copy_size();
  if (streams()) return run_remote(std::array{this}, nullptr);
  Prefetcher held;
  const std::vector<StagingSlice> slices = cut(held);
  const auto pack = [&](size_t index, uint8_t* bytes) { fill(slices[index], bytes); };
  if (!watch) return device_.upload_slices(slices, pack);
  device_.upload_slices(slices, pack, [&](size_t arrived) {
    const size_t filled = slices[arrived].target - base_;
    const size_t left =
        watch({base_ + filled - std::min<size_t>(filled, kSlackAfter), size - filled});
    const auto is_wanted = [&](const StagingSlice& slice) {
      return slice.target < base_ + size - left;
    };
    return static_cast<size_t>(std::ranges::partition_point(slices, is_wanted) - slices.begin());
  });
}

void Fetch::run_remote(std::span<const Fetch* const> fetches,
                       const std::function<void(size_t)>& use) {
  Device& device = fetches[0]->device_;
  std::vector<RemoteCopy> copies;
  for (const Fetch* fetch : fetches) {
    uint8_t* memory = fetch->memory_.get();
    device.fill(memory, 0, fetch->extents_[0].place);
    device.fill(memory + fetch->copy_size() - kSlackAfter, 0, kSlackAfter);
    copies.push_back({fetch->input_, fetch->extents_, memory});
  }
  fetch_remote(device, copies, use);
}

void Fetch::run_in_order(std::span<const Fetch* const> fetches,
                         const std::function<void(size_t)>& use) {
  if (fetches[0]->streams()) return run_remote(fetches, use);
  std::vector<Prefetcher> held(fetches.size());
  std::vector<std::vector<StagingSlice>> cuts(fetches.size());
  // Only encrypted files are read for this.
  in_blocks(cuts.size(), fetches[0]->input_.decrypts() ? 1 : cuts.size(),
            [&](size_t begin, size_t end) {
              for (size_t i = begin; i < end; ++i)
                run_isolated([&] { cuts[i] = fetches[i]->cut(held[i]); });
            });
  std::vector<StagingSlice> slices;
  std::vector<size_t> ends;
  for (const std::vector<StagingSlice>& own : cuts) {
    slices.insert(slices.end(), own.begin(), own.end());
    ends.push_back(slices.size());
  }
  const auto pack = [&](size_t index, uint8_t* bytes) {
    fetches[std::ranges::upper_bound(ends, index) - ends.begin()]->fill(slices[index], bytes);
  };
  fetches[0]->device_.upload_parts(slices, pack, {ends, use});
}

}  // namespace parquetry
