#include "decode/values/passes.hpp"

#include "decode/values/decoders.hpp"
#include "decode/values/utf8.hpp"
#include "device/launch.hpp"

namespace parquetry {
namespace {

template <class Kernel, class Batch, class... More>
void launch_range(SideBySide& kernels, const Batch& batch, ListSums::Range range, More... more) {
  kernels.launch(Kernel{batch, range.first, more...}, range.count);
}

}  // namespace

uint64_t* sum_tile_deltas(Scratch& scratch, const CountedBatch& batch, const ListSums& lists) {
  const auto tiles = lists.of(PageKind::kData, Decoder::kDeltaIntegers, Decoder::kDeltaPrefixes);
  if (tiles.count == 0) return nullptr;
  const size_t count = batch.tile_count * size_t{lists.any(Decoder::kDeltaPrefixes) ? 2U : 1U};
  auto* sums = scratch.zeroed<uint64_t>(count);
  launch(scratch.device(), SumDeltas{batch, tiles.first, sums}, tiles.count);
  scratch.device().exclusive_sum(sums, count);
  return sums;
}

StringSizes measure_strings(Scratch& scratch, const CountedBatch& batch, const ListSums& lists) {
#define PQ_USED(Decoder) lists.any(Decoder::kId) ||
  if (!(PQ_STRING_DECODERS(PQ_USED) lists.any(Decoder::kDictionaryIndices))) return {};

  // The rows lie in one array, for one sum.
  Device& device = scratch.device();
  const size_t tiles = batch.tile_count;
  const bool deltas = lists.any(Decoder::kDeltaLengths, Decoder::kDeltaPrefixes);
  const size_t count = tiles * (deltas ? 4 : 2) + 1;
  StringSizes sizes;
  sizes.bytes = scratch.zeroed<uint64_t>(count);
  sizes.extra_spans = sizes.bytes + tiles;
  if (deltas) {
    sizes.stored_bytes = sizes.bytes + 2 * tiles;
    sizes.first_prefix = sizes.bytes + 3 * tiles;
  }
  if (lists.any(Decoder::kDeltaPrefixes)) {
    sizes.least_prefix = scratch.allocate<uint32_t>(tiles);
    device.fill(sizes.least_prefix, 0xff, tiles * sizeof(uint32_t));
  }
  SideBySide kernels(device);
  for (const PageKind kind : kPageKinds) {
// NOLINTBEGIN(bugprone-macro-parentheses): the macros take types.
#define PQ_MEASURE(Decoder) \
  launch_range<MeasureStrings<Decoder>>(kernels, batch, lists.of(kind, Decoder::kId), sizes);
    PQ_STRING_DECODERS(PQ_MEASURE)
  }
  device.exclusive_sum(sizes.bytes, count);
  return sizes;
}

void write_values(Device& device, const OutputBatch& batch, const ListSums& lists,
                  const ListSums& extra_spans) {
  const auto prefixed = lists.of(PageKind::kData, Decoder::kDeltaPrefixes);
  launch(device, StartFirstPrefixes{batch, prefixed.first}, prefixed.count);
  launch(device, FinishFirstPrefixes{batch, prefixed.first}, prefixed.count);
  for (const PageKind kind : kPageKinds) {
    // Strings come first, as their tiles take longest.
    SideBySide kernels(device);
#define PQ_DECODE(Decoder) \
  launch_range<DecodeTiles<Decoder>>(kernels, batch, lists.of(kind, Decoder::kId));
#define PQ_WRITE_SPANS(Decoder) \
  launch_range<WriteSpans<Decoder>>(kernels, batch, extra_spans.of(kind, Decoder::kId));
    PQ_STRING_DECODERS(PQ_DECODE)
    PQ_STRING_DECODERS(PQ_WRITE_SPANS)
    PQ_FIXED_DECODERS(PQ_DECODE)
  }
}

void check_text(Device& device, const OutputBatch& batch, const ListSums& extra_spans) {
  if (batch.outputs.beyond_ascii == nullptr) return;
  launch(device, CheckUtf8{batch}, batch.tile_count + extra_spans.total());
}
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace parquetry
