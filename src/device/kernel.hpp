// What the host's and the GPU's launchers both know of a kernel. See launch.hpp.
#pragma once

#include "base/lanes/portable.hpp"
#include "parquetry/allocator.hpp"

namespace parquetry {

template <class Kernel>
concept WarpKernel = requires { typename Kernel::Shared; };

/// When a kernel may start, from Hopper on. Later work always follows both kernels.
enum class Start : uint8_t {
  kAfterPrevious,
  /// As soon as the kernel that was queued just before it leaves room. Neither may use what the
  /// other writes.
  kBesidePrevious,
};

template <class Kernel>
void launch_on_gpu(const Kernel& kernel, uint32_t items, Stream stream, Start start);

}  // namespace parquetry
