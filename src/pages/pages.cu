#include "device/launch.cuh"
#include "index/anchors.hpp"
#include "index/walks.hpp"
#include "pages/clear_gaps.hpp"
#include "pages/page_chain.hpp"

namespace parquetry {

PQ_GPU_STAGE(GuessAnchors<PageChains>);
PQ_GPU_STAGE(SearchAnchors<PageChains>);
PQ_GPU_STAGE(WalkSegments<PageChains>);
PQ_GPU_STAGE(StitchSegments<PageChains>);
PQ_GPU_STAGE(EmitItems<PageChains>);
PQ_GPU_STAGE(ClearGaps);

}  // namespace parquetry
