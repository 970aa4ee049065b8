// Runs a kernel on either device.
//
// A kernel is a plain struct of pointers and sizes, with
//   static constexpr const char* kName;
// and, to take an item with one thread,
//   PQ_INLINE void operator()(uint32_t item) const;
// or, to take it with a warp and its shared memory,
//   struct Shared { ... };
//   PQ_INLINE void operator()(uint32_t item, Shared& shared) const;
// A .cu file instantiates it for the GPU with PQ_GPU_KERNEL (launch.cuh).
#pragma once

#include <limits>

#include "base/errors.hpp"
#include "base/host_threads.hpp"
#include "device/device.hpp"
#include "device/kernel.hpp"

// The sanitizers start after a cloned function's resolver has run.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && \
    !defined(__SANITIZE_ADDRESS__) && !defined(PARQUETRY_GPU_FORMS)
#define PQ_FOR_EACH_CPU_LEVEL __attribute__((flatten, target_clones("arch=x86-64-v3", "default")))
#else
#define PQ_FOR_EACH_CPU_LEVEL
#endif

namespace parquetry {

template <class Kernel>
PQ_FOR_EACH_CPU_LEVEL void run_items(const Kernel& kernel, uint32_t begin, uint32_t end) {
  if constexpr (WarpKernel<Kernel>) {
    typename Kernel::Shared shared;
    for (uint32_t item = begin; item < end; ++item) kernel(item, shared);
  } else {
    for (uint32_t item = begin; item < end; ++item) kernel(item);
  }
}

[[noreturn]] inline void throw_too_large() {
  throw LimitError("the read is too large for one pass; read fewer row groups at a time");
}

/// Kernels number their items in 31 bits.
inline uint32_t item_count(uint64_t items) {
  if (items > std::numeric_limits<int32_t>::max()) throw_too_large();
  return static_cast<uint32_t>(items);
}

/// Queues kernel(item) for each item below `items`, in any order.
template <class Kernel>
void launch(Device& device, const Kernel& kernel, uint64_t items,
            Start start = Start::kAfterPrevious) {
  if (items == 0) return;
  const uint32_t count = item_count(items);
  device.step(Kernel::kName, [&] {
    if constexpr (PARQUETRY_CUDA) {
      if (device.id().is_gpu()) return launch_on_gpu(kernel, count, device.stream(), start);
    }
    for_ranges(count, 1, [&](size_t begin, size_t end) {
      run_items(kernel, static_cast<uint32_t>(begin), static_cast<uint32_t>(end));
    });
  });
}

/// Queues kernels that need nothing of each other, so that one fills the GPU while another ends.
/// Nothing else may be queued between them.
class SideBySide {
 public:
  explicit SideBySide(Device& device) : device_(device) {}

  template <class Kernel>
  void launch(const Kernel& kernel, uint64_t items) {
    parquetry::launch(device_, kernel, items, start_);
    if (items != 0) start_ = Start::kBesidePrevious;
  }

 private:
  Device& device_;
  Start start_ = Start::kAfterPrevious;
};

}  // namespace parquetry
