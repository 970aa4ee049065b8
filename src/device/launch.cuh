// The __global__ function that runs any kernel. See launch.hpp.
#pragma once

#include <algorithm>

#include "base/lanes/lanes.hpp"
#include "device/kernel.hpp"
#include "device/queue_kernel.cuh"

namespace parquetry {

#if __CUDA_ARCH__ == 750
inline constexpr uint32_t kMultiprocessorThreads = 1024;
#elif __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000 || __CUDA_ARCH__ == 1030
inline constexpr uint32_t kMultiprocessorThreads = 2048;
#else
inline constexpr uint32_t kMultiprocessorThreads = 1536;
#endif

/// A kernel may set kThreads, the size of its blocks.
template <class Kernel>
constexpr uint32_t block_threads() {
  if constexpr (requires { Kernel::kThreads; }) return Kernel::kThreads;
  return 128;
}

/// A kernel may set kResidentThreads, which caps its registers so that this many threads fit on a
/// multiprocessor.
template <class Kernel>
constexpr uint32_t resident_blocks() {
  if constexpr (requires { Kernel::kResidentThreads; }) {
    return min_of(Kernel::kResidentThreads, kMultiprocessorThreads) / block_threads<Kernel>();
  }
  return 1;
}

template <class Kernel>
constexpr uint32_t items_per_block() {
  return block_threads<Kernel>() / (WarpKernel<Kernel> ? lanes::kCount : 1);
}

/// A kernel may set kMostTurns, to let a warp take several neighbouring items. All but the first
/// then find their page's records in the cache.
template <class Kernel>
concept TakesTurns = (Kernel::kMostTurns > 1);

template <class Kernel>
__global__ void __launch_bounds__(block_threads<Kernel>(), resident_blocks<Kernel>())
    run_kernel(const __grid_constant__ Kernel kernel, uint32_t items, uint32_t turns, Start start) {
  constexpr uint32_t kItems = items_per_block<Kernel>();
  if (start == Start::kAfterPrevious) await_previous_kernel();
  let_next_kernel_start();
  if constexpr (WarpKernel<Kernel>) {
    __shared__ typename Kernel::Shared shared[kItems];
    // The shuffle tells the compiler that a warp's lanes agree.
    const uint32_t warp = __shfl_sync(lanes::kAll, threadIdx.x / lanes::kCount, 0);
    const uint32_t first = (blockIdx.x * kItems + warp) * turns;
    if constexpr (TakesTurns<Kernel>) {
      PQ_NO_UNROLL
      for (uint32_t item = first; item < min_of(first + turns, items); ++item) {
        kernel(item, shared[warp]);
        lanes::sync();
      }
    } else if (first < items) {
      kernel(first, shared[warp]);
    }
  } else {
    const uint32_t item = blockIdx.x * kItems + threadIdx.x;
    if (item < items) kernel(item);
  }
  // The next kernel waits only for this one.
  if (start == Start::kBesidePrevious && blockIdx.x == gridDim.x - 1) await_previous_kernel();
}

template <class Kernel>
void launch_on_gpu(const Kernel& kernel, uint32_t items, Stream stream, Start start) {
  uint32_t turns = 1;
  if constexpr (TakesTurns<Kernel>) {
    // Enough warps must be left to keep the GPU busy to the end.
    constexpr uint32_t kLeastWarps = 24 << 10;
    turns = std::clamp(items / kLeastWarps, 1U, Kernel::kMostTurns);
  }
  const uint32_t blocks = divide_up(items, items_per_block<Kernel>() * turns);
  queue_kernel(run_kernel<Kernel>, {blocks, block_threads<Kernel>()}, stream, kernel, items, turns,
               start);
}

}  // namespace parquetry

#define PQ_GPU_KERNEL(...) template void launch_on_gpu(const __VA_ARGS__&, uint32_t, Stream, Start)
