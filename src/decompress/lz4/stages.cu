#include "decompress/chain/source.hpp"
#include "decompress/copies/stages.hpp"
#include "decompress/lz4/format.hpp"
#include "device/launch.cuh"
#include "device/launch_teams.cuh"

namespace parquetry {

PQ_GPU_STAGE(chain::GuessChains<chain::Lz4Format>);
PQ_GPU_STAGE(chain::SettleChains<chain::Lz4Format>);
PQ_GPU_STAGE(copies::LocateTiles<chain::Source<chain::Lz4Format>>);
PQ_GPU_TEAM_STAGE(copies::ResolveTiles<chain::Source<chain::Lz4Format>>);

}  // namespace parquetry
