#include "device/launch.cuh"
#include "scan/make_mask.hpp"
#include "scan/move_pages.hpp"

namespace parquetry {

PQ_GPU_STAGE(MakeMask);
PQ_GPU_STAGE(MovePages);

}  // namespace parquetry
