#include "device/launch.cuh"
#include "levels/count_levels.hpp"
#include "levels/write_levels.hpp"

namespace parquetry {

PQ_GPU_STAGE(CountLevels);
PQ_GPU_STAGE(CountSelected);
PQ_GPU_STAGE(CheckListEdges);
PQ_GPU_STAGE(WriteLevels);
PQ_GPU_STAGE(CheckSharedLevels);

}  // namespace parquetry
