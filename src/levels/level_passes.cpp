#include "levels/level_passes.hpp"

#include "device/launch.hpp"
#include "levels/count_levels.hpp"
#include "levels/write_levels.hpp"

namespace parquetry {

void count_levels(WaveRun& run, const Leaves& leaves, uint64_t tallies, uint64_t planes) {
  Wave& wave = run.wave;
  wave.planes = run.allocate<uint32_t>(planes * lanes::kCount);
  if (leaves.any_lists) wave.list_edges = run.allocate<ListEdges>(wave.tile_count);
  wave.tallies = wave.all_tallies = run.zeroed<uint64_t>(tallies + 1);
  launch(run.device, CountLevels{wave}, wave.tile_count);
  run.device.exclusive_sum(wave.all_tallies, tallies + 1);
  if (leaves.any_lists) launch(run.device, CheckListEdges{wave}, wave.tile_count);
  if (!wave.partial) return;
  wave.tallies = run.zeroed<uint64_t>(tallies + 1);
  launch(run.device, CountSelected{wave}, wave.tile_count);
  run.device.exclusive_sum(wave.tallies, tallies + 1);
}

void write_levels(const WaveRun& run) {
  launch(run.device, WriteLevels{run.wave},
         run.lists.of(Route::kPrepass, Decoder::kPlain, Decoder::kNone).count);
}

void check_shared_levels(const WaveRun& run) {
  launch(run.device, CheckSharedLevels{run.wave}, run.wave.tile_count);
}

}  // namespace parquetry
