// Launches the level pre-pass.
#pragma once

#include "wave/leaves.hpp"
#include "wave/wave_run.hpp"

namespace parquetry {

/// Checks all tiles' levels and sums their `tallies`. Tiles on the pre-pass route keep `planes`.
void count_levels(WaveRun& run, const Leaves& leaves, uint64_t tallies, uint64_t planes);

/// Writes the validity and the list offsets of the tiles on the pre-pass route.
void write_levels(const WaveRun& run);

/// Once both routes have written theirs.
void check_shared_levels(const WaveRun& run);

}  // namespace parquetry
