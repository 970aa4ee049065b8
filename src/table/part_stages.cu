#include "device/launch.cuh"
#include "table/part_stages.hpp"

namespace parquetry {

PQ_GPU_STAGE(FindUnevenRow);
PQ_GPU_STAGE(UnpackBits);
PQ_GPU_STAGE(IntersectBits);

}  // namespace parquetry
