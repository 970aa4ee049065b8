#include "decompress/host_route.hpp"
#include "device/launch.cuh"

namespace parquetry {

PQ_GPU_STAGE(RaiseFault);

}  // namespace parquetry
