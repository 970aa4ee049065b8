// DELTA_LENGTH_BYTE_ARRAY: all lengths, then all characters.
#pragma once

#include "values/delta_window.hpp"
#include "values/strings.hpp"

namespace parquetry {

class DeltaLengths : public WholeStrings {
 public:
  static constexpr Decoder kId = Decoder::kDeltaLengths;
  static constexpr const char* kName = "values: delta lengths";
  static constexpr bool kKnowsTotal = true;
  static constexpr bool kContiguous = true;
  using Shared = DeltaWindow<uint32_t>::Shared;

  PQ_INLINE bool open(const Tile& tile, const NzMap& map, Shared& shared,
                      DeltaRow row = DeltaRow::kValues) {
    const PageStream& stream = delta_stream(tile, row);
    if (!deltas_complete(stream)) return tile.fail(stream.fault);
    if (!open_window(tile, map, row, starts_, shared)) return false;
    characters = stream.bytes + stream.end;
    page_characters_ = stream.size - stream.end;
    return starts_.accumulate(map.reach) <= page_characters_ || tile.fail(Fault::kStringLength);
  }

  PQ_INLINE void record(const Tile& tile, const NzMap& map) const {
    lanes::once([&] { tile.wave.text.stored_bytes[tile.work_item()] = total(map.reach); });
  }

  PQ_INLINE bool locate(const Tile& tile, const NzMap& map, Shared& /*shared*/) {
    const uint64_t earlier = tile.sum_in_page(tile.wave.text.stored_bytes);
    if (earlier + total(map.reach) > page_characters_) return tile.fail(Fault::kStringLength);
    characters += earlier;
    prefetch_bytes(characters, total(map.reach));
    return true;
  }

  template <class Index>
  [[nodiscard]] PQ_INLINE StringRef at(Index value) const {
    return {starts_[value], starts_[value + 1] - starts_[value]};
  }

  [[nodiscard]] PQ_INLINE uint64_t total(uint32_t count) const { return starts_[count]; }
  [[nodiscard]] PQ_INLINE uint32_t page_characters() const { return page_characters_; }

 private:
  DeltaWindow<uint32_t> starts_;
  uint32_t page_characters_ = 0;
};

}  // namespace parquetry
