#include "device/launch.cuh"
#include "filter/kernels.hpp"
#include "filter/predicate_kernels.hpp"

namespace parquetry {

PQ_GPU_KERNEL(TestEntries);
PQ_GPU_KERNEL(TestRows);
PQ_GPU_KERNEL(MatchPattern);
PQ_GPU_KERNEL(CompareColumns);

}  // namespace parquetry
