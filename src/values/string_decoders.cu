#include "device/launch.cuh"
#include "values/decoders.hpp"
#include "values/schedules.hpp"
#include "values/utf8.hpp"

namespace parquetry {

#define PQ_STAGES(Decoder)               \
  PQ_GPU_STAGE(MeasureStrings<Decoder>); \
  PQ_GPU_STAGE(DecodeTiles<Decoder>);    \
  PQ_GPU_STAGE(DecodePages<Decoder>);    \
  PQ_GPU_STAGE(WriteShares<Decoder>);
PQ_STRING_DECODERS(PQ_STAGES)

PQ_GPU_STAGE(FillHeads);
PQ_GPU_STAGE(JoinHeads);
PQ_GPU_STAGE(CheckUtf8);

}  // namespace parquetry
