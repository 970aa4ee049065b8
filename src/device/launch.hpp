// Runs a stage on either device.
//
// A stage is a plain struct of pointers and sizes, with
//   static constexpr const char* kName;
// and, to take an item with one thread,
//   PQ_INLINE void operator()(uint32_t item) const;
// or, to take it with a group of lanes that share fast memory,
//   struct Shared { ... };
//   PQ_INLINE void operator()(uint32_t item, Shared& shared) const;
// A .cu file instantiates it for the GPU with PQ_GPU_STAGE (launch.cuh).
#pragma once

#include <limits>

#include "device/device.hpp"
#include "device/host_threads.hpp"
#include "device/shortage.hpp"
#include "device/stage.hpp"

// The sanitizers start after a cloned function's resolver has run.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && \
    !defined(__SANITIZE_ADDRESS__) && !defined(PARQUETRY_GPU_FORMS)
#define PQ_FOR_EACH_CPU_LEVEL __attribute__((flatten, target_clones("arch=x86-64-v3", "default")))
#else
#define PQ_FOR_EACH_CPU_LEVEL
#endif

namespace parquetry {

template <class Stage>
PQ_FOR_EACH_CPU_LEVEL void run_items(const Stage& stage, uint32_t begin, uint32_t end) {
  if constexpr (GroupStage<Stage>) {
    typename Stage::Shared shared;
    for (uint32_t item = begin; item < end; ++item) stage(item, shared);
  } else {
    for (uint32_t item = begin; item < end; ++item) stage(item);
  }
}

[[noreturn]] inline void throw_too_large() {
  throw Shortage("the read is too large for one pass; read fewer row groups at a time");
}

/// Stages number their items in 31 bits.
inline uint32_t item_count(uint64_t items) {
  if (items > std::numeric_limits<int32_t>::max()) throw_too_large();
  return static_cast<uint32_t>(items);
}

/// Queues stage(item) for each item below `items`, in any order.
template <class Stage>
void launch(Device& device, const Stage& stage, uint64_t items) {
  if (items == 0) return;
  const uint32_t count = item_count(items);
  device.step(Stage::kName, [&] {
    if constexpr (PARQUETRY_CUDA) {
      if (device.id().is_gpu()) return launch_on_gpu(stage, count, device.stream());
    }
    for_ranges(count, 1, [&](size_t begin, size_t end) {
      run_items(stage, static_cast<uint32_t>(begin), static_cast<uint32_t>(end));
    });
  });
}

}  // namespace parquetry
