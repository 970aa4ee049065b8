#pragma once

#include <cstddef>
#include <filesystem>
#include <variant>
#include <vector>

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

/// For read and scan, a path may also name a folder of files, or be a glob.
using Source = std::variant<std::filesystem::path, HostBuffer, GpuBuffer>;

/// Sources that are read as one table, in this order.
using Sources = std::vector<Source>;

}  // namespace parquetry
