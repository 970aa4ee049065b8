#include "device/launch.cuh"
#include "filter/stages.hpp"

namespace parquetry {

PQ_GPU_STAGE(TestEntries);
PQ_GPU_STAGE(TestRows);

}  // namespace parquetry
