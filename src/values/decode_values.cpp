#include "device/launch.hpp"
#include "values/decoders.hpp"
#include "values/schedules.hpp"
#include "values/utf8.hpp"
#include "values/value_passes.hpp"

namespace parquetry {
namespace {

void prepare_heads(WaveRun& run, uint64_t bytes) {
  if (!run.lists.any(Decoder::kDeltaPrefixes)) return;
  run.wave.text.heads = run.zeroed<uint8_t>(kSlackBefore + bytes + kSlackAfter) + kSlackBefore;
  for (const Route route : kRoutes) {
    const auto items = run.lists.of(route, Decoder::kDeltaPrefixes);
    launch(run.device, FillHeads{run.wave, items.first}, items.count);
    launch(run.device, JoinHeads{run.wave, items.first}, items.count);
  }
}

template <class Decoder>
void decode(const WaveRun& run, Route route) {
  const auto items = run.lists.of(route, Decoder::kId);
  if (items.count == 0) return;
  if (route != Route::kPerPage) {
    return launch(run.device, DecodeTiles<Decoder>{run.wave, items.first}, items.count);
  }
  // A page gets one block of a GPU, or one thread of a CPU.
  const uint32_t groups = run.device.id().is_gpu() ? 4 : 1;
  launch(run.device, DecodePages<Decoder>{run.wave, groups},
         uint64_t{run.wave.page_count} * groups);
}

template <class Decoder>
void write_shares(const WaveRun& run, const ListSums::Range& shares) {
  launch(run.device, WriteShares<Decoder>{run.wave, shares.first}, shares.count);
}

}  // namespace

void decode_values(WaveRun& run, const ListSums& extra_shares, uint64_t head_bytes) {
  prepare_heads(run, head_bytes);
  for (const Route route : kRoutes) {
#define PQ_DECODE(Decoder) decode<Decoder>(run, route);
    PQ_FIXED_DECODERS(PQ_DECODE)
    PQ_STRING_DECODERS(PQ_DECODE)
#define PQ_WRITE_SHARES(Decoder) write_shares<Decoder>(run, extra_shares.of(route, Decoder::kId));
    PQ_STRING_DECODERS(PQ_WRITE_SHARES)
  }
}

void check_text(const WaveRun& run, const ListSums& extra_shares) {
  if (run.wave.text.bytes == nullptr) return;
  launch(run.device, CheckUtf8{run.wave}, run.wave.tile_count + extra_shares.total());
}

}  // namespace parquetry
