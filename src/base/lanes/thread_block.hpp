// Threads that share memory and a barrier: a thread block on the GPU, plain loops on the host.
// The rules of lanes.hpp hold for it too.
#pragma once

#include <array>
#include <thread>

#include "base/lanes/lanes.hpp"

namespace parquetry {

#ifdef __CUDA_ARCH__

template <uint32_t kSize>
struct ThreadBlock {
  /// One value for each warp, which keeps it across a sync. A warp may index only its own.
  template <class T>
  using PerWarp = lanes::PerLane<T>;

  /// Not __syncthreads(), which needs a warp's lanes to arrive together: CUDA 13.0's assembler can
  /// leave them apart after a loop.
  static PQ_INLINE void sync() { __barrier_sync(0); }

  /// Calls work(thread) for each thread.
  template <class Work>
  static PQ_INLINE void each(Work work) {
    __builtin_assume(threadIdx.x < kSize);
    work(threadIdx.x);
  }

  /// Calls work(warp) for each warp, on all its lanes.
  template <class Work>
  static PQ_INLINE void each_warp(Work work) {
    // The shuffle tells the compiler that a warp's lanes agree.
    work(__shfl_sync(lanes::kAll, threadIdx.x / lanes::kCount, 0));
  }

  /// Calls work(i) for each i below count, roughly from the lowest up.
  template <class Work>
  static PQ_INLINE void spread(uint32_t count, Work work) {
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < count; i += kSize) work(i);
  }

  /// Calls work(i) for each i below count, on all the lanes of one warp.
  template <class Work>
  static PQ_INLINE void spread_over_warps(uint32_t count, Work work) {
#pragma unroll 1
    for (uint32_t i = threadIdx.x / lanes::kCount; i < count; i += kSize / lanes::kCount) work(i);
  }

  template <class Work>
  static PQ_INLINE void once(Work work) {
    if (threadIdx.x == 0) work();
  }
};

/// A word that other thread blocks may be writing. It says nothing of their other writes.
PQ_INLINE uint32_t peek(const uint32_t* word) {
  uint32_t value = 0;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
  return value;
}

/// Sets a flag for other thread blocks. Call it after a sync: they then see all that this thread
/// block wrote.
PQ_INLINE void publish(uint32_t* flag, uint32_t value) {
  asm volatile("st.release.gpu.global.u32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
}

/// The same, for a flag that counts the thread blocks that are done.
PQ_INLINE void publish_one_more(uint32_t* flag) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(flag) : "memory");
}

/// Waits until a flag is `least` or more, and returns it. Only thread blocks with earlier items may
/// be awaited, as only those are sure to have started. Sync before reading what they wrote.
PQ_INLINE uint32_t await(const uint32_t* flag, uint32_t least) {
  uint32_t value = peek(flag);
  while (value < least) value = peek(flag);
  // Acquiring empties the L1 cache, so it is kept out of the loop.
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.acquire.gpu;" ::: "memory");
#else
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
#endif
  return value;
}

/// Device memory that an awaited thread block may have written.
PQ_INLINE uint32_t load_published(const uint8_t* address) {
  uint32_t byte = 0;
  asm volatile("ld.global.u8 %0, [%1];" : "=r"(byte) : "l"(address));
  return byte;
}

PQ_INLINE uint32_t load_published(const uint32_t* address) {
  uint32_t word = 0;
  asm volatile("ld.global.u32 %0, [%1];" : "=r"(word) : "l"(address));
  return word;
}

/// Stores a byte that others may be reading, if it already has that value.
PQ_INLINE void store_relaxed(uint8_t* address, uint32_t byte) {
  __builtin_assume(__isGlobal(address));
  *address = static_cast<uint8_t>(byte);
}

#else

template <uint32_t kSize>
struct ThreadBlock {
  template <class T>
  using PerWarp = std::array<T, kSize / lanes::kCount>;

  static PQ_INLINE void sync() {}

  template <class Work>
  static PQ_INLINE void each(Work work) {
    spread(kSize, work);
  }

  template <class Work>
  static PQ_INLINE void each_warp(Work work) {
    spread(kSize / lanes::kCount, work);
  }

  template <class Work>
  static PQ_INLINE void spread(uint32_t count, Work work) {
    for (uint32_t i = 0; i < count; ++i) work(i);
  }

  template <class Work>
  static PQ_INLINE void spread_over_warps(uint32_t count, Work work) {
    spread(count, work);
  }

  template <class Work>
  static PQ_INLINE void once(Work work) {
    work();
  }
};

PQ_INLINE uint32_t peek(const uint32_t* word) { return __atomic_load_n(word, __ATOMIC_RELAXED); }

PQ_INLINE void publish(uint32_t* flag, uint32_t value) {
  __atomic_store_n(flag, value, __ATOMIC_RELEASE);
}

PQ_INLINE void publish_one_more(uint32_t* flag) { __atomic_fetch_add(flag, 1, __ATOMIC_RELEASE); }

PQ_INLINE uint32_t await(const uint32_t* flag, uint32_t least) {
  for (;; std::this_thread::yield()) {
    const uint32_t value = __atomic_load_n(flag, __ATOMIC_ACQUIRE);
    if (value >= least) return value;
  }
}

template <class T>
PQ_INLINE uint32_t load_published(const T* address) {
  return __atomic_load_n(address, __ATOMIC_RELAXED);
}

PQ_INLINE void store_relaxed(uint8_t* address, uint32_t byte) {
  __atomic_store_n(address, static_cast<uint8_t>(byte), __ATOMIC_RELAXED);
}

#endif

}  // namespace parquetry
