#include "device/launch.cuh"
#include "values/decoders.hpp"
#include "values/schedules.hpp"

namespace parquetry {

#define PQ_STAGES(Decoder)            \
  PQ_GPU_STAGE(DecodeTiles<Decoder>); \
  PQ_GPU_STAGE(DecodePages<Decoder>);
PQ_FIXED_DECODERS(PQ_STAGES)

PQ_GPU_STAGE(SumDeltas);

}  // namespace parquetry
