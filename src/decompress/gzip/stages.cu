#include "decompress/copies/stages.hpp"
#include "decompress/gzip/inflate.hpp"
#include "device/launch.cuh"
#include "device/launch_teams.cuh"

namespace parquetry {

PQ_GPU_TEAM_STAGE(gzip::Inflate);
PQ_GPU_STAGE(copies::LocateTiles<gzip::Source>);
PQ_GPU_TEAM_STAGE(copies::ResolveTiles<gzip::Source>);
PQ_GPU_STAGE(gzip::BlameStream);

}  // namespace parquetry
