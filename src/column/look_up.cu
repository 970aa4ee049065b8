#include "column/look_up.hpp"
#include "device/launch.cuh"

namespace parquetry {

PQ_GPU_KERNEL(LookUpStrings);

}  // namespace parquetry
