// The __global__ function that runs any thread block kernel. See launch_blocks.hpp.
#pragma once

#include "device/kernel.hpp"
#include "device/queue_kernel.cuh"

namespace parquetry {

#if __CUDA_ARCH__ == 750
inline constexpr uint32_t kMostResidentThreads = 1024;
#else
inline constexpr uint32_t kMostResidentThreads = 1536;
#endif

/// The GPU starts blocks in the order of their indexes, as CUB's scans also assume.
template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads,
                                  min_of(Kernel::kResidentThreads, kMostResidentThreads) /
                                      Kernel::kThreads)
    run_block_kernel(const __grid_constant__ Kernel kernel) {
  extern __shared__ uint4 shared_memory[];
  follow_previous_kernel();
  // Without the shuffle, the assembler works this address out again in every loop.
  const uint32_t address =
      __shfl_sync(~0U, static_cast<uint32_t>(__cvta_generic_to_shared(shared_memory)), 0);
  kernel(blockIdx.x, *static_cast<typename Kernel::Shared*>(__cvta_shared_to_generic(address)));
}

template <class Kernel>
void launch_blocks_on_gpu(const Kernel& kernel, uint32_t items, Stream stream) {
  constexpr int kBytes = sizeof(typename Kernel::Shared);
  uint32_t bytes = kBytes;
  if constexpr (requires { kernel.shared_bytes(); }) bytes = kernel.shared_bytes();
  check_cuda(cudaFuncSetAttribute(run_block_kernel<Kernel>,
                                  cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes));
  queue_kernel(run_block_kernel<Kernel>, {items, Kernel::kThreads, bytes}, stream, kernel);
}

}  // namespace parquetry

#define PQ_GPU_BLOCK_KERNEL(...) \
  template void launch_blocks_on_gpu(const __VA_ARGS__&, uint32_t, Stream)
