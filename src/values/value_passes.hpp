// Launches the value decoders.
#pragma once

#include "wave/wave_run.hpp"

namespace parquetry {

/// Once the tallies are summed: sums the deltas and sizes the strings.
void measure_values(WaveRun& run);

/// Once the wave has its targets. `extra_shares` and `head_bytes` are what measuring found.
void decode_values(WaveRun& run, const ListSums& extra_shares, uint64_t head_bytes);

/// After decode_values(): raises a fault for strings that are not UTF-8.
void check_text(const WaveRun& run, const ListSums& extra_shares);

}  // namespace parquetry
