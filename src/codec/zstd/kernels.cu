#include "codec/copies/long_pages.hpp"
#include "codec/zstd/checksum.hpp"
#include "codec/zstd/decompress.hpp"
#include "codec/zstd/list_blocks.hpp"
#include "codec/zstd/literals.hpp"
#include "codec/zstd/source.hpp"
#include "device/launch.cuh"
#include "device/launch_blocks.cuh"

namespace parquetry {

PQ_GPU_KERNEL(zstd::CountBlocks);
PQ_GPU_KERNEL(zstd::ListBlocks);
PQ_GPU_KERNEL(zstd::CopyLiterals);
PQ_GPU_KERNEL(zstd::FollowStates);
PQ_GPU_KERNEL(zstd::DecodeLiterals);
PQ_GPU_BLOCK_KERNEL(zstd::PlaceSequences);
PQ_GPU_KERNEL(zstd::PlaceBlocks);
PQ_GPU_KERNEL(copies::LocateTiles<zstd::Source>);
PQ_GPU_BLOCK_KERNEL(copies::ResolveTiles<zstd::Source>);
PQ_GPU_BLOCK_KERNEL(copies::ListOrigins<zstd::Source>);
PQ_GPU_KERNEL(zstd::CheckFrames);

}  // namespace parquetry
