// The kernel that runs any team stage. See launch_teams.hpp.
#pragma once

#include "device/cuda_check.cuh"
#include "device/stage.hpp"

namespace parquetry {

#if __CUDA_ARCH__ == 750
inline constexpr uint32_t kMostResidentThreads = 1024;
#else
inline constexpr uint32_t kMostResidentThreads = 1536;
#endif

/// The GPU starts blocks in the order of their indexes, as CUB's scans also assume.
template <class Stage>
__global__ void __launch_bounds__(Stage::kThreads,
                                  lesser(Stage::kResidentThreads, kMostResidentThreads) /
                                      Stage::kThreads)
    run_team_stage(const __grid_constant__ Stage stage) {
  extern __shared__ uint4 team_memory[];
  stage(blockIdx.x, *reinterpret_cast<typename Stage::Shared*>(team_memory));
}

template <class Stage>
void launch_teams_on_gpu(const Stage& stage, uint32_t items, Stream stream) {
  constexpr int kBytes = sizeof(typename Stage::Shared);
  check_cuda(cudaFuncSetAttribute(run_team_stage<Stage>,
                                  cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes));
  run_team_stage<<<items, Stage::kThreads, kBytes, stream>>>(stage);
  check_cuda(cudaGetLastError());
}

}  // namespace parquetry

#define PQ_GPU_TEAM_STAGE(...) \
  template void launch_teams_on_gpu(const __VA_ARGS__&, uint32_t, Stream)
