#include "device/launch.cuh"
#include "wave/check_chunks.hpp"
#include "wave/fill.hpp"
#include "wave/pad_items.hpp"
#include "wave/totals.hpp"

namespace parquetry {

PQ_GPU_STAGE(OpenPages);
PQ_GPU_STAGE(OpenSuffixes);
PQ_GPU_STAGE(ReportDemands);
PQ_GPU_STAGE(ListTiles);
PQ_GPU_STAGE(CheckChunks);
PQ_GPU_STAGE(ReportTotals);
PQ_GPU_STAGE(RunFills);
PQ_GPU_STAGE(PadValues);
PQ_GPU_STAGE(PadBits);
PQ_GPU_STAGE(PadOffsets);

}  // namespace parquetry
