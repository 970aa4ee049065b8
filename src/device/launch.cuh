// The kernel that runs any stage. See launch.hpp.
#pragma once

#include <algorithm>

#include "device/cuda_check.cuh"
#include "device/stage.hpp"
#include "lanes/lanes.hpp"

namespace parquetry {

#if __CUDA_ARCH__ == 750
inline constexpr uint32_t kMultiprocessorThreads = 1024;
#elif __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
inline constexpr uint32_t kMultiprocessorThreads = 2048;
#else
inline constexpr uint32_t kMultiprocessorThreads = 1536;
#endif

/// A stage may set kThreads, the size of its blocks.
template <class Stage>
constexpr uint32_t block_threads() {
  if constexpr (requires { Stage::kThreads; }) return Stage::kThreads;
  return 128;
}

/// A stage may set kResidentThreads, which caps its registers so that this many threads fit on a
/// multiprocessor.
template <class Stage>
constexpr uint32_t resident_blocks() {
  if constexpr (requires { Stage::kResidentThreads; }) {
    return lesser(Stage::kResidentThreads, kMultiprocessorThreads) / block_threads<Stage>();
  }
  return 1;
}

template <class Stage>
constexpr uint32_t items_per_block() {
  return block_threads<Stage>() / (GroupStage<Stage> ? lanes::kCount : 1);
}

/// A stage may set kMostTurns, to let a group take several neighbouring items. All but the first
/// then find their page's records in the cache.
template <class Stage>
concept TakesTurns = (Stage::kMostTurns > 1);

template <class Stage>
__global__ void __launch_bounds__(block_threads<Stage>(), resident_blocks<Stage>())
    run_stage(const __grid_constant__ Stage stage, uint32_t items, uint32_t turns) {
  constexpr uint32_t kItems = items_per_block<Stage>();
  if constexpr (GroupStage<Stage>) {
    __shared__ typename Stage::Shared shared[kItems];
    // The shuffle tells the compiler that a warp's lanes agree.
    const uint32_t group = __shfl_sync(lanes::kAll, threadIdx.x / lanes::kCount, 0);
    const uint32_t first = (blockIdx.x * kItems + group) * turns;
    if constexpr (TakesTurns<Stage>) {
      PQ_NO_UNROLL
      for (uint32_t item = first; item < lesser(first + turns, items); ++item) {
        stage(item, shared[group]);
        lanes::sync();
      }
    } else if (first < items) {
      stage(first, shared[group]);
    }
  } else {
    const uint32_t item = blockIdx.x * kItems + threadIdx.x;
    if (item < items) stage(item);
  }
}

template <class Stage>
void launch_on_gpu(const Stage& stage, uint32_t items, Stream stream) {
  uint32_t turns = 1;
  if constexpr (TakesTurns<Stage>) {
    // Enough groups must be left to keep the GPU busy to the end.
    constexpr uint32_t kLeastGroups = 24 << 10;
    turns = std::clamp(items / kLeastGroups, 1U, Stage::kMostTurns);
  }
  const uint32_t blocks = divide_up(items, items_per_block<Stage>() * turns);
  run_stage<<<blocks, block_threads<Stage>(), 0, stream>>>(stage, items, turns);
  check_cuda(cudaGetLastError());
}

}  // namespace parquetry

#define PQ_GPU_STAGE(...) template void launch_on_gpu(const __VA_ARGS__&, uint32_t, Stream)
