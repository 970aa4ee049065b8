#include "column/string_views.hpp"
#include "device/launch.cuh"

namespace parquetry {

PQ_GPU_KERNEL(MakeViews);

}  // namespace parquetry
