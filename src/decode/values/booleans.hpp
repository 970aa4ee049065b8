// Booleans, PLAIN, RLE or from a dictionary. A lane moves up to 32 at once.
#pragma once

#include "column/bitmap.hpp"
#include "decode/values/place.hpp"

namespace parquetry {

struct BooleanDecoder {
  static constexpr Decoder kId = Decoder::kBooleans;
  static constexpr const char* kName = "values: booleans";
  struct Shared {};

  /// The target starts with all bits clear.
  static PQ_INLINE void decode(const OutputTile& tile, const NzMap& map, Shared& /*shared*/) {
    const PageStream& stream = tile.stream(StreamRole::kValues);
    if (map.taken == 0 || !tile.require(stream, map.first_value + map.reach)) return;
    if (tile.page.from_dictionary && !tile.require_dictionary()) return;
    auto* bitmap = reinterpret_cast<uint32_t*>(tile.target().values);
    if constexpr (!kGpuForms) {
      if (takes_a_stretch(map) && !tile.page.from_dictionary)
        return decode_stretch(stream, map, bitmap);
    }
    lanes::each([&](uint32_t lane) {
      const SlotWord word = map.word(lane);
      const uint32_t count = count_bits(word.valid);
      const uint32_t at_once = map.has_gaps ? 1 : count;
      uint32_t bits = 0;
      for (uint32_t done = 0; done < count; done += at_once) {
        const uint32_t first = map.first_value + map.value_of(word.before + done);
        bits |= (read(tile, stream, first, at_once) & low_bits(at_once)) << done;
      }
      if (count == 0) return;
      const uint32_t slot = lane * 32;
      set_bits(bitmap, map.first_slot + slot, slot + 32 <= map.slots,
               deposit_bits(bits, word.valid));
    });
  }

 private:
  /// On the host.
  static void decode_stretch(const PageStream& stream, const NzMap& map, uint32_t* bitmap) {
    const uint8_t* bytes = stream.bytes;
    uint32_t first = map.first_value + map.first_taken;
    uint32_t packed[lanes::kCount + 2] = {};
    if (stream.kind != StreamKind::kBits) {
      pack_runs_in_turn<1>(stream, first, map.taken, 0, packed);
      bytes = reinterpret_cast<const uint8_t*>(packed);
      first = 0;
    }
    LaneWords bits = lanes::per_lane(
        [&](uint32_t lane) { return load_bits(bytes, first + map.word(lane).before); });
    deposit_words(bits, map.valid());
    write_tile_bits<false>(bitmap, map.first_slot, map.slots, bits);
  }

  static PQ_INLINE uint32_t read(const Tile& tile, const PageStream& stream, uint32_t first,
                                 uint32_t count) {
    if (stream.kind == StreamKind::kBits) return load_bits(stream.bytes, first);
    uint32_t run = run_holding(stream, first);
    if (!tile.page.from_dictionary) return read_runs(stream, run, first, count);
    uint32_t bits = 0;
    const uint8_t* entries = tile.batch.pages[tile.page.dictionary].values;
    for (uint32_t i = 0; i < count; ++i) {
      const uint32_t index = read_one_value(stream, run, first + i);
      if (index < tile.page.dictionary_size) {
        bits |= (load_bits(entries, index) & 1) << i;
      } else {
        tile.batch.faults.raise(tile.page_index, Fault::kDictionaryIndex);
      }
    }
    return bits;
  }

  /// Up to 32 values from `first` on, which is in run `run`.
  static PQ_INLINE uint32_t read_runs(const PageStream& stream, uint32_t run, uint32_t first,
                                      uint32_t count) {
    const Run* runs = runs_of(stream) + run;
    const uint8_t* bytes = stream.bytes;
    uint32_t bits = 0;
    Run here = load_run(runs);
    for (uint32_t done = 0; done < count;) {
      const Run next = load_run(++runs);
      const uint32_t stored =
          load_bits(bytes + here.position(), here.packed() ? first + done - here.first : 0);
      const uint32_t end = min_of(next.first - first, count);
      bits |= ((here.packed() ? stored : 0 - (stored & 1)) & low_bits(end - done)) << done;
      done = end;
      here = next;
    }
    return bits;
  }
};

}  // namespace parquetry
