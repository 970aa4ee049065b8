#include "device/launch.cuh"
#include "index/anchors.hpp"
#include "index/stream_chains.hpp"
#include "index/walks.hpp"

namespace parquetry {

PQ_GPU_STAGE(GuessAnchors<StreamChains>);
PQ_GPU_STAGE(SearchAnchors<StreamChains>);
PQ_GPU_STAGE(WalkSegments<StreamChains>);
PQ_GPU_STAGE(StitchSegments<StreamChains>);
PQ_GPU_STAGE(EmitItems<StreamChains>);

}  // namespace parquetry
