#include "device/launch.cuh"
#include "index/stream_chains.hpp"

namespace parquetry {

PQ_GPU_STAGE(GuessAnchors<StreamChains>);
PQ_GPU_STAGE(WalkSegments<StreamChains>);
PQ_GPU_STAGE(StitchSegments<StreamChains>);
PQ_GPU_STAGE(EmitItems<StreamChains>);

}  // namespace parquetry
