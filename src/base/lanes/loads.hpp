// Reading memory that no lane of the running kernel writes.
#pragma once

#include <cstring>

#include "base/lanes/bits.hpp"
#include "base/lanes/lanes.hpp"

namespace parquetry {

/// A page's bytes have at least this many readable bytes before and after them, so that a load of
/// whole words needs no case for the ends. In a file, the page header and the footer are there.
inline constexpr uint32_t kSlackBefore = 16;
inline constexpr uint32_t kSlackAfter = 32;

/// An aligned load that the compiler may move past stores.
template <class T>
PQ_INLINE T load(const T* address) {
#ifdef __CUDA_ARCH__
  return __ldg(address);
#else
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
#endif
}

/// Words that move in one load or store.
template <uint32_t kCount>
struct alignas(min_of(kCount * 4, 16U)) Words {
  uint32_t word[kCount];
};

#ifdef __CUDA_ARCH__
PQ_INLINE Words<2> load(const Words<2>* address) {
  const uint2 words = __ldg(reinterpret_cast<const uint2*>(address));
  return {{words.x, words.y}};
}

PQ_INLINE Words<4> load(const Words<4>* address) {
  const uint4 words = __ldg(reinterpret_cast<const uint4*>(address));
  return {{words.x, words.y, words.z, words.w}};
}
#endif

/// Tells the compiler that `address` is not in shared memory, and keeps it as one value, which it
/// would else put together again at each use.
template <class T>
PQ_INLINE T* in_device_memory(T* address) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
#endif
  return address;
}

/// How far `address` lies past a multiple of `alignment`.
PQ_INLINE uint32_t misalignment(const void* address, uint32_t alignment) {
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address)) % alignment;
}

#ifdef __CUDA_ARCH__
PQ_INLINE const uint32_t* word_around(const uint8_t* address) {
  return reinterpret_cast<const uint32_t*>(reinterpret_cast<uintptr_t>(address) & ~uintptr_t{3});
}

PQ_INLINE uint32_t bit_in_word(const uint8_t* address) {
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address)) * 8;
}
#endif

/// Loads kCount little-endian words, from the word `first` words after any address. It may touch
/// the 4 bytes after them.
template <uint32_t kCount, class Index>
PQ_INLINE void load_words(const uint8_t* address, Index first, uint32_t (&words)[kCount]) {
#ifdef __CUDA_ARCH__
  const uint32_t* aligned = word_around(address) + first;
  uint32_t low = load(aligned);
  PQ_UNROLL
  for (uint32_t i = 0; i < kCount; ++i) {
    const uint32_t high = load(aligned + i + 1);
    words[i] = funnel(low, high, bit_in_word(address));
    low = high;
  }
#else
  std::memcpy(words, address + size_t{first} * 4, sizeof(words));
#endif
}

template <uint32_t kCount>
PQ_INLINE void load_words(const uint8_t* address, uint32_t (&words)[kCount]) {
  load_words(address, 0U, words);
}

PQ_INLINE uint32_t load_u32(const uint8_t* address) {
  uint32_t words[1];
  load_words(address, words);
  return words[0];
}

PQ_INLINE uint64_t load_u64(const uint8_t* address) {
  uint32_t words[2];
  load_words(address, words);
  return uint64_t{words[1]} << 32 | words[0];
}

/// The first kBytes of the result are those at `address`. It is for lanes that each read another
/// cache line, where loads are costly: many lanes need only one here.
template <uint32_t kBytes>
PQ_INLINE Words<2> load_scattered(const uint8_t* address) {
  Words<2> words{};
#ifdef __CUDA_ARCH__
  const uint32_t skew = misalignment(address, sizeof(words));
  const auto* aligned = reinterpret_cast<const Words<2>*>(address - skew);
  const Words<2> low = load(aligned);
  const Words<2> high = skew + kBytes > sizeof(words) ? load(aligned + 1) : words;
  const bool late = skew >= 4;
  const uint32_t middle = late ? high.word[0] : low.word[1];
  words = {{funnel(late ? low.word[1] : low.word[0], middle, skew * 8),
            funnel(middle, late ? high.word[1] : high.word[0], skew * 8)}};
#else
  std::memcpy(&words, address, kBytes <= 4 ? 4 : 8);
#endif
  return words;
}

/// The 32 bits that start `bit` bits after `bytes`.
template <class Offset>
PQ_INLINE uint32_t load_bits(const uint8_t* bytes, Offset bit) {
  const uint8_t* address = bytes + bit / 8;
  const auto shift = static_cast<uint32_t>(bit % 8);
#ifdef __CUDA_ARCH__
  const uint32_t* aligned = word_around(address);
  return funnel(load(aligned), load(aligned + 1), bit_in_word(address) + shift);
#else
  return static_cast<uint32_t>(load_u64(address) >> shift);
#endif
}

/// The same from an aligned address, which takes less arithmetic.
PQ_INLINE uint32_t load_bits(const uint32_t* words, uint32_t bit) {
  const uint32_t* low = words + bit / 32;
  return funnel(load(low), load(low + 1), bit);
}

inline constexpr uint32_t kCacheLine = 128;

/// Starts bringing the cache line at `address` near.
PQ_INLINE void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/// Asks for bytes that a host thread will soon need. A CPU's own prefetcher falls behind where work
/// on a tile comes between bursts of loads or stores. It never faults.
inline void prefetch_on_host(const void* bytes, size_t size) {
  constexpr size_t kLine = 64;
  for (size_t at = 0; at < size; at += kLine) {
    __builtin_prefetch(static_cast<const uint8_t*>(bytes) + at);
    asm volatile("");  // GCC drops a loop that only prefetches.
  }
}

/// Brings a few bytes all the way into the multiprocessor's own cache, with one wait.
PQ_INLINE void warm_up([[maybe_unused]] const uint8_t* bytes, [[maybe_unused]] uint32_t size) {
#ifdef __CUDA_ARCH__
  constexpr uint32_t kSector = 32;
  constexpr uint32_t kBatch = kCacheLine / kSector + 1;
  for (uint32_t first = 0; first < size; first += kBatch * kSector) {
    uint32_t any = 0;
    PQ_UNROLL
    for (uint32_t i = 0; i < kBatch; ++i) any |= load(bytes + min_of(first + i * kSector, size));
    // Harmless, and it keeps the compiler from dropping the loads.
    if (any == size) prefetch(bytes);
  }
#endif
}

/// A warp asks for its whole input at once, instead of a few loads at a time. All warps'
/// input together must fit the cache.
PQ_INLINE void prefetch_bytes(const uint8_t* bytes, uint64_t size, uint64_t most = 4 << 10) {
  if constexpr (kOnGpu) {
    lanes::spread(divide_up(static_cast<uint32_t>(min_of(size, most)), kCacheLine),
                  [&](uint32_t line) { prefetch(bytes + line * kCacheLine); });
  }
}

}  // namespace parquetry
