#pragma once

#include <cuda_runtime.h>

#include <string>

#include "parquetry/error.hpp"

namespace parquetry {

inline void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // so that the next call doesn't fail with this error too
  throw DeviceError(std::string("CUDA: ") + cudaGetErrorString(status));
}

}  // namespace parquetry
