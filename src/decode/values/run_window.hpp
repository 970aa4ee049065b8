// Gives any of a tile's values from a run-length stream.
#pragma once

#include <functional>

#include "decode/index/run_chain.hpp"
#include "decode/values/place.hpp"
#include "decode/values/unpack.hpp"

namespace parquetry {

/// Finds a value's run by counting the runs that end before it. A repeated value is read like
/// packed ones that are 0 bits apart, so every lane does the same whatever its run.
class RankedRuns {
 public:
  struct alignas(8) Ends {
    /// A bit for each value that ends a run, but for the tile's last.
    uint32_t bits;
    /// The set bits of this word and all earlier ones.
    uint32_t count;
  };
  struct Shared {
    Ends ends[lanes::kCount];
  };

  /// The stream must hold `count` values from `first` on, and at least one.
  PQ_INLINE void open(const PageStream& stream, uint32_t first, uint32_t count, Shared& shared) {
    const Run* runs = runs_of(stream);
    const uint32_t first_run =
        lanes::last_at_most(stream.items, first, [&](uint32_t i) { return load(&runs[i].first); });
    runs_ = runs + first_run;
    ends_ = shared.ends;
    first_ = first;
    width_ = stream.bit_width;
    mask_ = low_bits(width_);

    // Bits are counted in 32 bits from the word that holds the tile's first.
    const Run run = load_run(runs_);
    const uint32_t position =
        run.position() +
        (run.packed() ? static_cast<uint32_t>(uint64_t{first - run.first} * width_ / 8) : 0);
    const uint32_t skew = misalignment(stream.bytes + position, 4);
    words_ = reinterpret_cast<const uint32_t*>(stream.bytes + position - skew);
    origin_ = (position - skew) * 8;
    prefetch_bytes(stream.bytes + position, min_of(count * width_ / 8, stream.size - position));
    mark_ends(stream.items - first_run, count, shared.ends);
  }

  [[nodiscard]] PQ_INLINE uint32_t at(uint32_t value) const {
    const Ends ends = ends_[value / 32];
    const Run run = load_run(runs_ + (ends.count - count_bits(ends.bits >> value % 32)));
    // Products, since a GPU's integer unit is busier here than its multiplier.
    const uint32_t offset = (first_ + value - run.first) * width_ * (run.place / Run::kPacked);
    return load_bits(words_, run.place * 8 - origin_ + offset) & mask_;
  }

 private:
  PQ_INLINE void mark_ends(uint32_t runs, uint32_t count, Ends* ends) const {
    lanes::sync();
    lanes::each([&](uint32_t lane) { ends[lane].bits = 0; });
    lanes::sync();
    for (uint32_t run = 1, inside = lanes::kAll; inside == lanes::kAll; run += lanes::kCount) {
      inside = lanes::ballot([&](uint32_t lane) {
        const uint32_t value = run + lane < runs ? load(&runs_[run + lane].first) - first_ : count;
        const uint32_t last = value - 1;
        if (value < count) lanes::set_shared_bits(ends[last / 32].bits, 1U << last % 32);
        return value < count;
      });
    }
    lanes::sync();
    LaneWords before;
    rank_words(lanes::per_lane([&](uint32_t lane) { return ends[lane].bits; }), before);
    lanes::each(
        [&](uint32_t lane) { ends[lane].count = before[lane] + count_bits(ends[lane].bits); });
    lanes::sync();
  }

  const Run* runs_ = nullptr;
  const Ends* ends_ = nullptr;
  const uint32_t* words_ = nullptr;
  uint32_t origin_ = 0;
  uint32_t first_ = 0;
  uint32_t width_ = 0;
  uint32_t mask_ = 0;
};

/// A tile's values on the host. Runs are written in whole groups, so they spill over both ends.
template <class Value>
struct RunValues {
  alignas(32) Value padded[kFillGroup + kTileValues + kFillGroup];

  Value* data() { return padded + kFillGroup; }
};

/// Expands `count` values from `first` on, one run after another, which suits a CPU. A repeated
/// value is written as shape(value), and unpack(bytes, groups, target) writes packed ones.
template <class Value, class Shape, class Unpack>
void expand_runs(const PageStream& stream, uint32_t first, uint32_t count, Value* values,
                 Shape shape, Unpack unpack) {
  const Run* run = runs_of(stream) + run_holding(stream, first);
  const uint8_t* const stream_bytes = stream.bytes;
  const uint32_t width = stream.bit_width;
  for (uint32_t done = 0; done < count; ++run) {
    const uint32_t end = min_of(run[1].first - first, count);
    const uint8_t* bytes = stream_bytes + run->position();
    if (run->packed()) {
      const uint32_t skipped = first + done - run->first;
      const uint32_t early = skipped % kUnpackGroup;
      unpack(bytes + size_t{skipped / kUnpackGroup} * width,
             divide_up(early + end - done, kUnpackGroup), values + done - early);
    } else {
      const Value value = shape(load_u32(bytes) & low_bits(width));
      for (size_t at = done; at < end; at += kFillGroup) {
        for (size_t i = 0; i < kFillGroup; ++i) values[at + i] = value;
      }
    }
    done = end;
  }
}

class ExpandedRuns {
 public:
  using Shared = RunValues<uint32_t>;

  void open(const PageStream& stream, uint32_t first, uint32_t count, Shared& shared) {
    values_ = shared.data();
    expand_runs(stream, first, count, shared.data(), std::identity(),
                [&](const uint8_t* bytes, uint32_t groups, uint32_t* target) {
                  unpack_groups(bytes, stream.bit_width, groups, target);
                });
  }

  [[nodiscard]] uint32_t at(size_t value) const { return values_[value]; }

 private:
  const uint32_t* values_ = nullptr;
};

using RunWindow = std::conditional_t<kGpuForms, RankedRuns, ExpandedRuns>;

}  // namespace parquetry
