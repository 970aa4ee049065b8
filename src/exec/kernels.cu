#include "device/launch.cuh"
#include "exec/kernels.hpp"

namespace parquetry {

PQ_GPU_KERNEL(MarkDeleted);
PQ_GPU_KERNEL(MakeMask);
PQ_GPU_KERNEL(ListChosenRows);
PQ_GPU_KERNEL(CountRowsInWords);
PQ_GPU_KERNEL(RankRows);
PQ_GPU_KERNEL(WritePositions);
PQ_GPU_KERNEL(MovePages);

}  // namespace parquetry
