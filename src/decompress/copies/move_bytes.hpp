// Copying bytes between any two addresses, 16 at a time.
#pragma once

#include "lanes/loads.hpp"

namespace parquetry {

using Quad = Words<4>;

PQ_INLINE uint32_t place_in_quad(const uint8_t* address) {
  return misalignment(address, sizeof(Quad));
}

/// `address` is aligned to 16 bytes.
PQ_INLINE void store_quad(uint8_t* address, const Quad& quad) {
#ifdef __CUDA_ARCH__
  *reinterpret_cast<Quad*>(address) = quad;
#else
  std::memcpy(address, &quad, sizeof(quad));
#endif
}

/// `address` is aligned to 16 bytes.
PQ_INLINE Quad load_quad(const uint8_t* address) {
  return load(reinterpret_cast<const Quad*>(address));
}

/// Does one of kWorkers' shares of a copy. The source has slack around it.
template <uint32_t kWorkers>
PQ_INLINE void move_bytes(uint8_t* target, const uint8_t* source, uint32_t size, uint32_t worker) {
  static_assert(kWorkers >= sizeof(Quad));
  constexpr uint32_t kStep = sizeof(Quad);
  constexpr uint32_t kInFlight = 2;
  const uint32_t head = lesser(size, (kStep - place_in_quad(target)) % kStep);
  const uint32_t tail = size - (size - head) % kStep;
  for (uint32_t at = head + worker * kStep; at < tail; at += kInFlight * kWorkers * kStep) {
    Quad quads[kInFlight] = {};
    PQ_UNROLL
    for (uint32_t i = 0; i < kInFlight; ++i) {
      const uint32_t from = at + i * kWorkers * kStep;
      if (from < tail) load_words(source + from, quads[i].word);
    }
    PQ_UNROLL
    for (uint32_t i = 0; i < kInFlight; ++i) {
      const uint32_t to = at + i * kWorkers * kStep;
      if (to < tail) store_quad(target + to, quads[i]);
    }
  }
  if (worker < head) target[worker] = load(source + worker);
  if (tail + worker < size) target[tail + worker] = load(source + tail + worker);
}

}  // namespace parquetry
