#pragma once

#include <cstddef>
#include <filesystem>
#include <variant>

namespace parquetry {

/// A whole file in host memory. It must stay unchanged until the call returns.
struct HostBuffer {
  const void* data = nullptr;
  std::size_t size = 0;
};

/// A whole file in GPU memory, which is read in place. It must stay unchanged until the call
/// returns.
struct GpuBuffer {
  const void* data = nullptr;
  std::size_t size = 0;
};

using Source = std::variant<std::filesystem::path, HostBuffer, GpuBuffer>;

}  // namespace parquetry
