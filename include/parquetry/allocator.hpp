#pragma once

#include <cstddef>

struct CUstream_st;

namespace parquetry {

/// A cudaStream_t, named without CUDA's headers.
using Stream = CUstream_st*;

/// Gives a read its results' and its scratch memory, on the read's device.
class Allocator {
 public:
  virtual ~Allocator() = default;

  /// Memory aligned to 64 bytes or more, for work on `stream`. Throws std::bad_alloc.
  virtual void* allocate(std::size_t bytes, Stream stream) = 0;

  /// Called from any thread. The reader's own work on the memory has finished by then.
  virtual void deallocate(void* memory, std::size_t bytes) noexcept = 0;
};

/// Gives the memory that parquetry's own pools keep for later reads back to the system, on the host
/// and on every GPU that was used. It waits for all work on those GPUs.
void release_unused_memory();

}  // namespace parquetry
