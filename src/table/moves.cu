#include "device/launch.cuh"
#include "table/moves.hpp"

namespace parquetry {

PQ_GPU_STAGE(RunMoves);

}  // namespace parquetry
