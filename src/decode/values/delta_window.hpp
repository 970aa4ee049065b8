// Decodes a tile's part of a DELTA_BINARY_PACKED stream. A lane takes a group of 8 deltas, which
// always lie in one miniblock. Value k is the first value plus deltas 0 to k - 1.
#pragma once

#include <numeric>
#include <utility>

#include "decode/index/delta_chain.hpp"
#include "decode/values/place.hpp"
#include "decode/values/unpack.hpp"

namespace parquetry {

inline constexpr uint32_t kDeltaGroup = 8;

template <class T>
struct DeltaGroup {
  T deltas[kDeltaGroup];

  [[nodiscard]] PQ_INLINE T sum() const {
    T sum = 0;
    PQ_UNROLL
    for (const T delta : deltas) sum += delta;
    return sum;
  }
};

/// What it takes to find a group in an indexed stream.
class DeltaGroups {
 public:
  PQ_INLINE explicit DeltaGroups(const PageStream& stream)
      : stream_(stream),
        bytes_(stream.bytes),
        deltas_(stream.available - min_of(stream.available, 1U)),
        per_miniblock_(stream.miniblock_size / kDeltaGroup),
        shift_(count_bits(per_miniblock_) == 1 ? lowest_bit(per_miniblock_) : kNoShift) {}

  /// Asks for the bytes of `count` groups, if they are about as wide as the first.
  PQ_INLINE void prefetch(uint32_t first, uint32_t count) const {
    if (!kOnGpu || first * kDeltaGroup >= deltas_) return;
    const uint32_t index = miniblock_of(first);
    prefetch_bytes(reinterpret_cast<const uint8_t*>(stream_.table) + index * sizeof(Miniblock),
                   4 * kCacheLine);
    const Miniblock begin = load_miniblock(stream_, index);
    const uint32_t position = begin.position + (first - index * per_miniblock_) * begin.bit_width;
    prefetch_bytes(bytes_ + position, (count + 16) * begin.bit_width);
  }

  /// Deltas past the stream's last are arbitrary.
  template <class T>
  [[nodiscard]] PQ_INLINE DeltaGroup<T> read(uint32_t group) const {
    DeltaGroup<T> result{};
    if (group * kDeltaGroup >= deltas_) return result;
    const uint32_t index = miniblock_of(group);
    const Miniblock miniblock = load_miniblock(stream_, index);
    const uint32_t width = miniblock.bit_width;
    const uint8_t* bytes = bytes_ + miniblock.position + (group - index * per_miniblock_) * width;
    const auto least = static_cast<T>(miniblock.least_delta);
    const uint32_t mask = low_bits(width);
    if (width <= 16) {
      // The group fits four words, which move down as pairs of deltas are taken.
      uint32_t words[4];
      load_words(bytes, words);
      PQ_UNROLL
      for (uint32_t i = 0; i < kDeltaGroup; i += 2) {
        result.deltas[i] = least + (words[0] & mask);
        result.deltas[i + 1] = least + (words[0] >> width & mask);
        PQ_UNROLL
        for (uint32_t w = 0; w < 3 - i / 2; ++w) {
          words[w] = static_cast<uint32_t>((uint64_t{words[w + 1]} << 32 | words[w]) >> 2 * width);
        }
      }
      return result;
    }
    // The slack doesn't cover a whole group of wide deltas past an unpadded end.
    const uint32_t last = deltas_ - 1 - group * kDeltaGroup;
    PQ_UNROLL
    for (uint32_t i = 0; i < kDeltaGroup; ++i) {
      const uint32_t bit = min_of(i, last) * width;
      uint64_t packed = load_bits(bytes, bit) & mask;
      if (sizeof(T) == 8 && width > 32) {
        packed |= uint64_t{load_bits(bytes, bit + 32) & low_bits(width - 32)} << 32;
      }
      result.deltas[i] = least + static_cast<T>(packed);
    }
    return result;
  }

  /// Calls take(least, excesses, size) for `count` groups, a miniblock at a time, which suits a
  /// CPU. A delta is the least plus its excess, and the size is a multiple of kDeltaGroup.
  template <class T, class Take>
  void read_in_order(uint32_t group, uint32_t count, Take take) const {
    constexpr uint32_t kMostAtOnce = 32;
    for (const uint32_t end = group + count; group < end;) {
      const bool inside = group * kDeltaGroup < deltas_;
      const uint32_t index = inside ? miniblock_of(group) : 0;
      const Miniblock miniblock = inside ? load_miniblock(stream_, index) : Miniblock{};
      if (!inside || miniblock.bit_width > 32) {
        take(T{0}, read<T>(group++).deltas, size_t{kDeltaGroup});
        continue;
      }
      const uint32_t skipped = group - index * per_miniblock_;
      const uint32_t last = min_of(end, divide_up(deltas_, kDeltaGroup));
      const uint32_t groups = min_of(min_of(kMostAtOnce, per_miniblock_ - skipped), last - group);
      uint32_t packed[kMostAtOnce * kDeltaGroup];
      unpack_groups(bytes_ + miniblock.position + skipped * miniblock.bit_width,
                    miniblock.bit_width, groups, packed);
      take(static_cast<T>(miniblock.least_delta), packed, size_t{groups} * kDeltaGroup);
      group += groups;
    }
  }

 private:
  [[nodiscard]] PQ_INLINE uint32_t miniblock_of(uint32_t group) const {
    return shift_ != kNoShift ? group >> shift_ : group / per_miniblock_;
  }

  static constexpr uint32_t kNoShift = 32;
  const PageStream& stream_;
  const uint8_t* bytes_;
  uint32_t deltas_;
  uint32_t per_miniblock_;
  uint32_t shift_;
};

/// The sum of the groups from that of value `first` up to that of the next tile's first value.
PQ_INLINE uint64_t sum_deltas(const PageStream& stream, uint32_t first, uint32_t count) {
  const DeltaGroups groups(stream);
  const uint32_t first_group = first / kDeltaGroup;
  const uint32_t group_count = (first + count) / kDeltaGroup - first_group;
  uint64_t sum = 0;
  if constexpr (kGpuForms) {
    lanes::spread(group_count,
                  [&](uint32_t i) { sum += groups.read<uint64_t>(first_group + i).sum(); });
  } else {
    const auto add = [&](uint64_t least, const auto* excesses, size_t size) {
      sum = std::accumulate(excesses, excesses + size, sum + least * size);
    };
    groups.read_in_order<uint64_t>(first_group, group_count, add);
  }
  return lanes::joined_sum(sum);
}

template <class T>
class DeltaWindow {
 public:
  /// The values before the tile's in its first group, and one more after its last.
  static constexpr uint32_t kGroups = kTileValues / kDeltaGroup + 1;
  /// A gap after each group spreads the lanes over the memory banks.
  static constexpr uint32_t kGap = kGpuForms ? 1 : 0;
  /// For expand_values().
  static constexpr uint32_t kSlack = kGpuForms ? 0 : kSlackAfter / sizeof(T);

  struct Shared {
    T values[kGroups * (kDeltaGroup + kGap) + kSlack];
  };

  /// `earlier` is the sum of sum_deltas() over the page's earlier tiles.
  PQ_INLINE void open(const PageStream& stream, uint32_t first, uint32_t count, uint64_t earlier,
                      Shared& shared) {
    values_ = shared.values;
    early_ = first % kDeltaGroup;
    const DeltaGroups groups(stream);
    const uint32_t group_count = divide_up(early_ + count, kDeltaGroup);
    groups.prefetch(first / kDeltaGroup, group_count);
    auto running = static_cast<T>(stream.first_value + earlier);
    if constexpr (!kGpuForms) {
      T* next = values_;
      const auto add = [&](T least, const auto* excesses, size_t size) {
        for (size_t at = 0; at < size; at += kDeltaGroup) {
          for (size_t i = at; i < at + kDeltaGroup; ++i) {
            *next++ = running;
            running += least + excesses[i];
          }
        }
      };
      return groups.read_in_order<T>(first / kDeltaGroup, group_count, add);
    }
    lanes::sync();
    for (uint32_t done = 0; done < group_count; done += lanes::kCount) {
      const auto read = lanes::per_lane([&](uint32_t lane) {
        const bool inside = done + lane < group_count;
        return inside ? groups.read<T>(first / kDeltaGroup + done + lane) : DeltaGroup<T>{};
      });
      auto before = lanes::per_lane([&](uint32_t lane) { return read[lane].sum(); });
      const T sum = lanes::exclusive_sum(before);
      lanes::each([&](uint32_t lane) {
        if (done + lane >= group_count) return;
        T* group = values_ + (done + lane) * (kDeltaGroup + kGap);
        T value = running + before[lane];
        PQ_UNROLL
        for (uint32_t i = 0; i < kDeltaGroup; ++i) {
          group[i] = value;
          value += read[lane].deltas[i];
        }
      });
      running += sum;
    }
    lanes::sync();
  }

  template <class Index>
  PQ_INLINE T& operator[](Index value) const {
    const Index place = value + early_;
    return values_[place + place / kDeltaGroup * kGap];
  }

  /// The sum of the first `count` values, in 64 bits.
  [[nodiscard]] PQ_INLINE uint64_t sum(uint32_t count) const {
    uint64_t sum = 0;
    // A CPU's compiler vectorises only with an index that can't wrap.
    using Index = std::conditional_t<kGpuForms, uint32_t, size_t>;
    lanes::spread(Index{count}, [&](Index value) { sum += (*this)[value]; });
    return lanes::joined_sum(sum);
  }

  /// Replaces values 0 to `count` by the sums of those before them.
  PQ_INLINE void accumulate(uint32_t count) {
    T running = 0;
    if constexpr (!kGpuForms) {
      T* values = &(*this)[0U];
      for (size_t i = 0; i < count; ++i) running += std::exchange(values[i], running);
      values[count] = running;
      return;
    }
    lanes::sync();
    for (uint32_t first = 0; first <= count; first += lanes::kCount) {
      auto before = lanes::per_lane(
          [&](uint32_t lane) { return first + lane < count ? (*this)[first + lane] : 0; });
      const T sum = lanes::exclusive_sum(before);
      lanes::each([&](uint32_t lane) {
        if (first + lane <= count) (*this)[first + lane] = running + before[lane];
      });
      running += sum;
    }
    lanes::sync();
  }

 private:
  T* values_ = nullptr;
  uint32_t early_ = 0;
};

/// The streams of deltas that a page may have, in the order of the rows of TileCounts::deltas.
enum class DeltaRow : uint8_t { kValues, kSuffixes };

PQ_INLINE const PageStream& delta_stream(const Tile& tile, DeltaRow row) {
  return row == DeltaRow::kValues ? tile.stream(StreamRole::kValues)
                                  : tile.batch.suffix_streams[tile.page_index];
}

PQ_INLINE uint32_t row_start(const TiledBatch& batch, DeltaRow row) {
  return row == DeltaRow::kValues ? 0 : batch.tile_count;
}

/// Decodes the values within the map's reach, or raises the stream's fault.
template <class T>
PQ_INLINE bool open_window(const CountedTile& tile, const NzMap& map, DeltaRow row,
                           DeltaWindow<T>& window, typename DeltaWindow<T>::Shared& shared) {
  const PageStream& stream = delta_stream(tile, row);
  if (!tile.require(stream, map.first_value + map.reach)) return false;
  window.open(stream, map.first_value, map.reach,
              tile.sum_in_page(tile.counts.deltas + row_start(tile.batch, row)), shared);
  return true;
}

/// For each work item of a delta encoding, from `first` on.
struct SumDeltas {
  static constexpr const char* kName = "values: sum deltas";
  static constexpr uint32_t kMostTurns = 8;
  static constexpr uint32_t kResidentThreads = 1536;
  struct Shared {};
  CountedBatch batch;
  uint32_t first;
  uint64_t* sums;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    const CountedTile tile(batch, first + item);
    if (tile.index + 1 == tile.page.tiles()) return;
    sum(tile, DeltaRow::kValues);
    if (tile.page.decoder == Decoder::kDeltaPrefixes) sum(tile, DeltaRow::kSuffixes);
  }

  PQ_INLINE void sum(const CountedTile& tile, DeltaRow row) const {
    const uint64_t sum =
        sum_deltas(delta_stream(tile, row), tile.first_value(), tile.stored_values());
    lanes::once([&] { sums[size_t{row_start(batch, row)} + tile.work_item()] = sum; });
  }
};

}  // namespace parquetry
