#include "decompress/checksum.hpp"
#include "device/launch.cuh"

namespace parquetry {

PQ_GPU_STAGE(crc::SumShares);
PQ_GPU_STAGE(crc::ComparePages);

}  // namespace parquetry
