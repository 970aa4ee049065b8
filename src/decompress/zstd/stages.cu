#include "decompress/copies/stages.hpp"
#include "decompress/zstd/checksum.hpp"
#include "decompress/zstd/entropy.hpp"
#include "decompress/zstd/headers.hpp"
#include "decompress/zstd/source.hpp"
#include "device/launch.cuh"
#include "device/launch_teams.cuh"

namespace parquetry {

PQ_GPU_STAGE(zstd::CountBlocks);
PQ_GPU_STAGE(zstd::ListBlocks);
PQ_GPU_STAGE(zstd::CopyLiterals);
PQ_GPU_STAGE(zstd::DecodeEntropy);
PQ_GPU_STAGE(zstd::PlaceSequences);
PQ_GPU_STAGE(zstd::PlaceBlocks);
PQ_GPU_STAGE(copies::LocateTiles<zstd::Source>);
PQ_GPU_TEAM_STAGE(copies::ResolveTiles<zstd::Source>);
PQ_GPU_STAGE(zstd::CheckFrames);

}  // namespace parquetry
