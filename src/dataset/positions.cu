#include "dataset/position_stages.hpp"
#include "device/launch.cuh"

namespace parquetry {

PQ_GPU_STAGE(CountRowsInWords);
PQ_GPU_STAGE(RankRows);
PQ_GPU_STAGE(WritePositions);

}  // namespace parquetry
