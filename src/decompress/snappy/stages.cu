#include "decompress/chain/source.hpp"
#include "decompress/copies/stages.hpp"
#include "decompress/snappy/format.hpp"
#include "device/launch.cuh"
#include "device/launch_teams.cuh"

namespace parquetry {

PQ_GPU_STAGE(chain::GuessChains<chain::SnappyFormat>);
PQ_GPU_STAGE(chain::SettleChains<chain::SnappyFormat>);
PQ_GPU_STAGE(copies::LocateTiles<chain::Source<chain::SnappyFormat>>);
PQ_GPU_TEAM_STAGE(copies::ResolveTiles<chain::Source<chain::SnappyFormat>>);

}  // namespace parquetry
