// Runs a stage whose items each take a team of threads (lanes/team.hpp), on either device.
//
// Such a stage is a group stage (launch.hpp) with kThreads, the size of a team, and
// kResidentThreads. Items start in order, so one may wait for an earlier one.
// A .cu file instantiates it for the GPU with PQ_GPU_TEAM_STAGE (launch_teams.cuh).
#pragma once

#include <atomic>

#include "device/device.hpp"
#include "device/host_threads.hpp"

namespace parquetry {

template <class Stage>
void launch_teams_on_gpu(const Stage& stage, uint32_t items, Stream stream);

template <class Stage>
void launch_teams(Device& device, const Stage& stage, uint32_t items) {
  if (items == 0) return;
  device.step(Stage::kName, [&] {
    if constexpr (PARQUETRY_CUDA) {
      if (device.id().is_gpu()) return launch_teams_on_gpu(stage, items, device.stream());
    }
    std::atomic<uint32_t> next = 0;
    for_indices(items, [&](size_t /*any*/) {
      typename Stage::Shared shared;
      stage(next++, shared);
    });
  });
}

}  // namespace parquetry
