#include "device/launch.cuh"
#include "exec/variant/extract_kernels.hpp"
#include "exec/variant/unshred_kernels.hpp"

namespace parquetry {

PQ_GPU_KERNEL(variant::PickItems);
PQ_GPU_KERNEL(variant::ExtractPath);
PQ_GPU_KERNEL(variant::FindRows);
PQ_GPU_KERNEL(variant::CheckShredding);
PQ_GPU_KERNEL(variant::FindNames);
PQ_GPU_KERNEL(variant::Unshred);

}  // namespace parquetry
