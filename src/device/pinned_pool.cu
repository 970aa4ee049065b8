#include "device/pinned_pool.cuh"

#include <pthread.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "base/available_memory.hpp"
#include "base/fork.hpp"
#include "base/host_threads.hpp"
#include "base/long_wait.hpp"
#include "device/gpu.hpp"
#include "device/gpu_state.cuh"

namespace parquetry {
namespace {

constexpr size_t kSlab = size_t{64} << 20;
constexpr size_t kHugePage = Pool::kSlabMultiple;
constexpr std::chrono::seconds kIdlePeriod{3};

/// Before Linux 5.9 a child shares pinned pages, and would see what the GPU writes there later.
std::atomic<bool> has_forked = false;
[[maybe_unused]] const int forks = pthread_atfork([] { has_forked = true; }, nullptr, nullptr);

/// Unlike cudaHostAlloc's memory, this is inherited by a forked child.
class PinnedSlabs final : public SlabSource {
 public:
  explicit PinnedSlabs(int ordinal) : ordinal_(ordinal) {}

  uint8_t* obtain(size_t bytes) override {
    constexpr size_t kShare = 8;
    const size_t wanted = pinned_ + bytes;
    if (wanted > available_memory() / kShare) return nullptr;
    std::unique_ptr<uint8_t, decltype(&std::free)> slab(
        static_cast<uint8_t*>(std::aligned_alloc(kHugePage, bytes)), std::free);
    if (slab == nullptr) return nullptr;
    madvise(slab.get(), bytes, MADV_HUGEPAGE);
    // Else the driver would clear the pages on one thread, and hold its lock meanwhile.
    for_long_items(bytes / kHugePage,
                   [&](size_t page) { std::memset(slab.get() + page * kHugePage, 0, kHugePage); });
    const CurrentGpu current(ordinal_);
    if (cudaHostRegister(slab.get(), bytes, cudaHostRegisterPortable) != cudaSuccess) {
      cudaGetLastError();
      return nullptr;
    }
    pinned_ += bytes;
    return slab.release();
  }

  void give_back(Slab slab) noexcept override {
    try {
      const CurrentGpu current(ordinal_);
      long_wait([&] { check_cuda(cudaHostUnregister(slab.data())); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // CUDA has failed or shut down, and pins nothing.
    }
    std::free(slab.data());
    pinned_ -= slab.size();
  }

 private:
  int ordinal_;
  std::atomic<size_t> pinned_ = 0;
};

}  // namespace

std::unique_ptr<Pool> make_pinned_pool(int ordinal) {
  return std::make_unique<Pool>(
      std::make_unique<PinnedSlabs>(ordinal),
      Pool::Limits{kSlab, kSlab, SIZE_MAX, Pool::Sharing{SIZE_MAX, 0, kIdlePeriod}});
}

Memory allocate_pinned(DeviceId gpu, size_t bytes) {
  if (has_forked || !pooling_enabled()) return nullptr;
  Pool& pool = *gpu_state(gpu.ordinal).pinned;
  Pool::FreeList none;
  Pool::Block* block = pool.take(bytes, none);
  if (block == nullptr) return nullptr;
  return {block->start, [&pool, block, guard = ForkGuard()](uint8_t* /*start*/) {
            if (guard.is_inherited()) return;  // The pool's lock may be held.
            pool.put(block);
            pool.trim();
          }};
}

}  // namespace parquetry
