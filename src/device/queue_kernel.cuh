// Queues a __global__ function so that, from Hopper on, its thread blocks are ready on the GPU
// when the kernel before it ends (programmatic dependent launch).
#pragma once

#include <cstdint>
#include <type_traits>

#include "device/cuda_check.cuh"
#include "parquetry/allocator.hpp"

namespace parquetry {

/// Whether the current GPU runs code in which await_previous_kernel() waits.
bool has_dependent_launch();

struct Grid {
  uint32_t blocks;
  uint32_t threads;
  uint32_t shared_bytes = 0;
};

/// The function must call await_previous_kernel() before it touches what earlier work does.
template <class... Parameters>
void queue_kernel(void (*function)(Parameters...), Grid grid, Stream stream,
                  const std::type_identity_t<Parameters>&... arguments) {
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{.gridDim = grid.blocks,
                                  .blockDim = grid.threads,
                                  .dynamicSmemBytes = grid.shared_bytes,
                                  .stream = stream,
                                  .attrs = &early,
                                  .numAttrs = has_dependent_launch() ? 1U : 0U};
  check_cuda(cudaLaunchKernelEx(&config, function, arguments...));
}

/// Waits until the kernel before this one has ended.
__device__ inline void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Once all of a kernel's thread blocks have called this, those of the next may start.
__device__ inline void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline void follow_previous_kernel() {
  await_previous_kernel();
  let_next_kernel_start();
}

}  // namespace parquetry
