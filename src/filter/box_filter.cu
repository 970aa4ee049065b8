#include "device/launch.cuh"
#include "filter/wkb_box.hpp"

namespace parquetry {

PQ_GPU_KERNEL(TestBoxes);

}  // namespace parquetry
