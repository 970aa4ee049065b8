#include "device/launch.cuh"
#include "values/unify_stages.hpp"

namespace parquetry {

PQ_GPU_STAGE(HashCandidates);
PQ_GPU_STAGE(MarkFirsts);
PQ_GPU_STAGE(ReportDictionaries);
PQ_GPU_STAGE(CopyEntries);
PQ_GPU_STAGE(WriteIndices);

}  // namespace parquetry
