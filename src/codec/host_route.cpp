#include "codec/host_route.hpp"

#include <cstring>

#include "codec/host_codecs.hpp"
#include "device/account.hpp"
#include "device/gpu.hpp"
#include "device/launch.hpp"

namespace parquetry {
namespace {

/// Pages that take one read and one copy to the device.
using Batch = std::span<const CompressedPage>;

/// Enough to pay for a read and a copy, and little enough to give a small file many threads.
constexpr size_t kBatchBytes = size_t{256} << 10;
/// Between neighbours lie a page header and V2 levels. Reading that much is cheaper than a call.
constexpr int64_t kNeighbourGap = 8 << 10;
constexpr size_t kTargetAlignment = 16;

uint8_t* target_end(const CompressedPage& page) {
  return page.target + round_up<size_t>(page.target_size, kTargetAlignment);
}

int64_t stored_end(const CompressedPage& page) { return page.stored.offset + page.stored.size; }

bool can_join(Batch batch, const CompressedPage& page) {
  const int64_t gap = page.stored.offset - stored_end(batch.back());
  return page.target == target_end(batch.back()) && gap >= 0 && gap <= kNeighbourGap &&
         static_cast<size_t>(target_end(page) - batch.front().target) <= kBatchBytes &&
         static_cast<size_t>(stored_end(page) - batch.front().stored.offset) <= kBatchBytes;
}

std::vector<Batch> make_batches(std::span<const CompressedPage> pages) {
  std::vector<Batch> batches;
  for (const CompressedPage& page : pages) {
    if (!batches.empty() && can_join(batches.back(), page)) {
      batches.back() = {batches.back().data(), &page + 1};
    } else {
      batches.emplace_back(&page, 1);
    }
  }
  return batches;
}

/// A batch's stored bytes in host memory, which are read only if they aren't there already.
class StoredOnHost {
 public:
  StoredOnHost(DeviceId device, const HostSource& input, Batch batch) {
    if (!device.is_gpu()) return;
    bytes_ = input.bytes;
    if (bytes_ != nullptr) return;
    offset_ = batch.front().stored.offset;
    const auto size = static_cast<size_t>(stored_end(batch.back()) - offset_);
    copy_ = allocate_on_host(size);
    bytes_ = copy_.get();
    if (input.read) {
      input.read(offset_, {copy_.get(), size});
      return;
    }
    for (const CompressedPage& page : batch) {
      copy_from_gpu(device, std::nullopt, page.stored.data,
                    {copy_.get() + (page.stored.offset - offset_), page.stored.size});
    }
  }

  [[nodiscard]] std::span<const uint8_t> of(const StoredBytes& page) const {
    return {bytes_ == nullptr ? page.data : bytes_ + (page.offset - offset_), page.size};
  }

 private:
  Memory copy_;
  /// The input from offset_ on. Null where the device's own copy is on the host.
  const uint8_t* bytes_ = nullptr;
  int64_t offset_ = 0;
};

void decompress_batch(Batch batch, const StoredOnHost& stored, uint8_t* output, FaultSink faults) {
  for (const CompressedPage& page : batch) {
    const Fault fault =
        decompress_page(page.codec, stored.of(page.stored), {output, page.target_size});
    if (fault != Fault::kNone) faults.raise(page.stored.page, fault);
    const size_t padded = target_end(page) - page.target;
    std::memset(output + page.target_size, 0, padded - page.target_size);
    output += padded;
  }
}

}  // namespace

void decompress_on_host(Device& device, const HostSource& input,
                        std::span<const CompressedPage> pages, FaultSink faults) {
  if (pages.empty()) return;
  const std::vector<Batch> batches = make_batches(pages);
  std::vector<StagingSlice> slices;
  slices.reserve(batches.size());
  for (const Batch batch : batches) {
    uint8_t* const target = batch.front().target;
    slices.push_back({target, static_cast<size_t>(target_end(batch.back()) - target)});
  }

  uint64_t found = FaultSink::kClear;
  const DeviceId id = device.id();
  device.step("decompress on host", [&] {
    device.upload_slices(slices, [&](size_t index, uint8_t* output) {
      decompress_batch(batches[index], StoredOnHost(id, input, batches[index]), output, {&found});
    });
  });
  if (found != FaultSink::kClear) launch(device, RaiseFault{faults, found}, 1);
}

}  // namespace parquetry
