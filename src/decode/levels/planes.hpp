// Expands a level stream into bit planes: plane b has bit b of each of a tile's levels, a word of
// 32 levels for each lane. Everything about levels is then logic on whole words.
#pragma once

#include "base/lanes/search.hpp"
#include "column/bitmap.hpp"
#include "decode/index/run_chain.hpp"

namespace parquetry {

/// A set of a tile's levels, slots or values: a bit for each, and a word for each lane.
using LaneWords = lanes::PerLane<uint32_t>;

PQ_INLINE LaneWords operator&(const LaneWords& a, const LaneWords& b) {
  return lanes::per_lane([&](uint32_t lane) { return a[lane] & b[lane]; });
}

PQ_INLINE LaneWords operator~(const LaneWords& a) {
  return lanes::per_lane([&](uint32_t lane) { return ~a[lane]; });
}

PQ_INLINE bool any_set(const LaneWords& words) {
  return lanes::ballot([&](uint32_t lane) { return words[lane] != 0; }) != 0;
}

PQ_INLINE LaneWords first_bits(uint32_t count) {
  return lanes::per_lane([&](uint32_t lane) { return low_bits(count - min_of(count, lane * 32)); });
}

/// Gives each lane the set bits of the lanes before it, and returns those of all.
PQ_INLINE uint32_t rank_words(const LaneWords& words, LaneWords& before) {
  before = lanes::per_lane([&](uint32_t lane) { return count_bits(words[lane]); });
  return lanes::exclusive_sum(before);
}

/// Levels are below 256.
inline constexpr uint32_t kMostPlanes = 8;

using Plane = uint32_t[lanes::kCount];

/// Groups of `group` set bits, one every `stride` bits.
PQ_INLINE constexpr uint32_t bit_groups(uint32_t group, uint32_t stride, uint32_t groups) {
  uint64_t mask = 0;
  for (uint32_t i = 0; i < groups; ++i) mask |= ((uint64_t{1} << group) - 1) << (i * stride);
  return static_cast<uint32_t>(mask);
}

/// Moves together kCount bits that lie kWidth apart, doubling their groups at each step.
template <uint32_t kWidth, uint32_t kCount, uint32_t kGroup = 1>
PQ_INLINE uint32_t gather_plane(uint32_t bits) {
  if constexpr (kWidth == 1) {
    return bits;
  } else {
    constexpr uint32_t kMask = bit_groups(kGroup, kGroup * kWidth, kCount / kGroup);
    bits &= kMask;
    if constexpr (kGroup == kCount) {
      return bits;
    } else {
      return gather_plane<kWidth, kCount, kGroup * 2>(bits | bits >> (kGroup * (kWidth - 1)));
    }
  }
}

/// The index of the run that holds value `index`.
PQ_INLINE uint32_t run_holding(const PageStream& stream, uint32_t index) {
  const Run* runs = runs_of(stream);
  return last_at_most(stream.items, index, [&](uint32_t i) { return load(&runs[i].first); });
}

/// Value `index` of a stream of any kind, for the rare kinds and widths.
PQ_INLINE uint32_t read_one_value(const PageStream& stream, uint32_t& run, uint32_t index) {
  const uint32_t width = stream.bit_width;
  if (stream.kind == StreamKind::kReversedBits) {
    const uint64_t bit = uint64_t{index} * width;
    return swap_bytes(load_u32(stream.bytes + bit / 8)) << bit % 8 >> (32 - width);
  }
  const Run* runs = runs_of(stream);
  if (index == load(&runs[run + 1].first)) ++run;
  const Run here = load_run(runs + run);
  const uint64_t bit = here.packed() ? uint64_t{index - here.first} * width : 0;
  return load_bits(stream.bytes + here.position(), bit) & low_bits(width);
}

/// The run that holds each lane's first value, of `count` values from `first` on.
PQ_INLINE lanes::PerLane<uint32_t> first_runs(const PageStream& stream, uint32_t first,
                                              uint32_t count) {
  const Run* runs = runs_of(stream);
  const uint32_t items = stream.items;
  const auto start_of = [&](uint32_t run) { return load(&runs[min_of(run, items)].first); };
  const auto target = [&](uint32_t lane) { return first + min_of(lane * 32, count - 1); };
  uint32_t run = lanes::last_at_most(items, first, start_of);
  auto found = lanes::per_lane([&](uint32_t) { return run; });
  // Each batch of runs starts with the last of the batch before.
  for (;; run += lanes::kCount - 1) {
    const auto starts = lanes::per_lane([&](uint32_t lane) { return start_of(run + lane); });
    const auto passed = lanes::last_lane_at_most(starts, target);
    lanes::each([&](uint32_t lane) { found[lane] += passed[lane]; });
    if (lanes::from_lane(passed, lanes::kCount - 1) != lanes::kCount - 1) return found;
  }
}

/// Lays `count` values from `first` on into `words`, bit-packed, with a lane for each run. The
/// words start as zeros and hold each value XOR `usual`, so runs of that value take no work.
template <uint32_t kWidth>
PQ_INLINE void pack_runs(const PageStream& stream, uint32_t first, uint32_t count, uint32_t usual,
                         uint32_t* words) {
  constexpr uint32_t kPerLoad = 32 / kWidth;
  constexpr uint32_t kOnes = bit_groups(1, kWidth, kPerLoad);
  const Run* runs = runs_of(stream);
  const uint8_t* bytes = stream.bytes;
  const uint32_t items = stream.items;
  const uint32_t end = first + count;
  const auto run_end = [&](uint32_t index) {
    return min_of(load(&runs[min_of(index + 1, items)].first), end);
  };
  // Lays one part of a run, of kPerLoad values. Returns how many more parts need laying.
  const auto lay = [&](uint32_t index, uint32_t to, uint32_t part) -> uint32_t {
    const Run run = load_run(runs + min_of(index, items));
    const uint32_t from = max_of(run.first, first) + part * kPerLoad;
    if (from >= to) return 0;
    const uint64_t bit = run.packed() ? uint64_t{from - run.first} * kWidth : 0;
    const uint32_t stored = load_bits(bytes + run.position(), bit);
    const uint32_t bits = (run.packed() ? stored : (stored & 0xff) * kOnes) ^ usual * kOnes;
    for_bitmap_words(words, (from - first) * kWidth,
                     bits & low_bits(min_of(to - from, kPerLoad) * kWidth),
                     [](uint32_t* word, uint32_t own) { lanes::set_shared_bits(*word, own); });
    return run.packed() || bits != 0 ? (to - from - 1) / kPerLoad : 0;
  };

  uint32_t base =
      lanes::last_at_most(items, first, [&](uint32_t i) { return load(&runs[i].first); });
  for (bool more = true; more; base += lanes::kCount) {
    const LaneWords ends = lanes::per_lane([&](uint32_t lane) { return run_end(base + lane); });
    more = lanes::from_lane(ends, lanes::kCount - 1) < end;
    LaneWords parts =
        lanes::per_lane([&](uint32_t lane) { return lay(base + lane, ends[lane], 0); });
    if (!any_set(parts)) continue;
    // Runs differ in length, so their other parts are dealt out evenly.
    const uint32_t total = lanes::exclusive_sum(parts);
    for (uint32_t done = 0; done < total; done += lanes::kCount) {
      const auto owners =
          lanes::last_lane_at_most(parts, [&](uint32_t lane) { return done + lane; });
      const auto before = lanes::from_lanes(parts, [&](uint32_t lane) { return owners[lane]; });
      lanes::each([&](uint32_t lane) {
        if (done + lane >= total) return;
        const uint32_t index = base + owners[lane];
        lay(index, run_end(index), 1 + done + lane - before[lane]);
      });
    }
  }
}

/// The same for one thread, which takes the runs in turn. Their kinds come in no pattern, so a
/// short run takes no branch.
template <uint32_t kWidth>
void pack_runs_in_turn(const PageStream& stream, uint32_t first, uint32_t count, uint32_t usual,
                       uint32_t* words) {
  constexpr uint32_t kPerLoad = 56 / kWidth;
  constexpr uint64_t kOnes = ((uint64_t{1} << kPerLoad * kWidth) - 1) / ((1U << kWidth) - 1);
  uint64_t packed[lanes::kCount / 2 * kWidth + 1] = {};
  const uint8_t* const bytes = stream.bytes;
  const uint64_t usual_bits = usual * kOnes;
  const Run* run = runs_of(stream) + run_holding(stream, first);
  size_t bit = size_t{first - run->first} * kWidth;
  for (uint32_t done = 0; done < count; ++run, bit = 0) {
    const uint32_t end = min_of(run[1].first - first, count);
    const uint8_t* body = bytes + run->position();
    const uint64_t if_packed = 0 - uint64_t{run->packed()};
    const uint64_t repeated = ((*body * kOnes) & ~if_packed) ^ usual_bits;
    const bool has_work = (if_packed | repeated) != 0;
    do {
      const uint64_t stored = load_u64(body + (bit / 8 & if_packed)) >> bit % 8;
      const uint64_t mask = (uint64_t{1} << min_of(end - done, kPerLoad) * kWidth) - 1;
      const uint64_t bits = ((stored & if_packed) ^ repeated) & mask;
      const size_t place = size_t{done} * kWidth;
      packed[place / 64] |= bits << place % 64;
      packed[place / 64 + 1] |= bits >> 1 >> (63 - place % 64);
      done += kPerLoad;
      bit += size_t{kPerLoad} * kWidth;
    } while (done < (has_work ? end : 0));
    done = end;
  }
  std::memcpy(words, packed, sizeof(Plane) * kWidth);
}

/// The planes of 32 values that are bit-packed in `words`. The last word is spare.
template <uint32_t kWidth>
PQ_INLINE void split_planes(const uint32_t (&words)[kWidth + 1], uint32_t (&planes)[kWidth]) {
  constexpr uint32_t kGroup = kWidth == 1 ? 32 : kWidth == 2 ? 16 : 8;
  PQ_UNROLL
  for (uint32_t done = 0; done < 32; done += kGroup) {
    const uint32_t bit = done * kWidth;
    const uint32_t bits = funnel(words[bit / 32], words[bit / 32 + 1], bit);
    PQ_UNROLL
    for (uint32_t b = 0; b < kWidth; ++b) {
      planes[b] |= gather_plane<kWidth, kGroup>(bits >> b) << done;
    }
  }
}

template <uint32_t kWidth>
PQ_INLINE void expand_narrow_runs(const PageStream& stream, uint32_t first, uint32_t count,
                                  uint32_t usual, Plane* planes) {
  // The planes' own memory holds the packed values meanwhile.
  auto* packed = reinterpret_cast<uint32_t*>(planes);
  if constexpr (kGpuForms) {
    lanes::each([&](uint32_t lane) {
      PQ_UNROLL
      for (uint32_t b = 0; b < kWidth; ++b) planes[b][lane] = 0;
    });
    lanes::sync();
    pack_runs<kWidth>(stream, first, count, usual, packed);
  } else {
    pack_runs_in_turn<kWidth>(stream, first, count, usual, packed);
  }
  lanes::sync();
  LaneWords split[kWidth];
  lanes::each([&](uint32_t lane) {
    uint32_t words[kWidth + 1] = {};
    uint32_t own[kWidth] = {};
    PQ_UNROLL
    for (uint32_t i = 0; i < kWidth; ++i) words[i] = packed[lane * kWidth + i];
    split_planes<kWidth>(words, own);
    PQ_UNROLL
    for (uint32_t b = 0; b < kWidth; ++b) split[b][lane] = own[b];
  });
  lanes::sync();
  const LaneWords present = first_bits(count);
  lanes::each([&](uint32_t lane) {
    PQ_UNROLL
    for (uint32_t b = 0; b < kWidth; ++b) {
      planes[b][lane] = split[b][lane] ^ ((usual >> b & 1) != 0 ? present[lane] : 0);
    }
  });
}

/// For the rare kinds and widths.
PQ_INLINE void expand_one_by_one(const PageStream& stream, uint32_t first, uint32_t count,
                                 Plane* planes) {
  const uint32_t width = stream.bit_width;
  const bool has_runs = stream.kind == StreamKind::kRuns;
  lanes::PerLane<uint32_t> runs;
  if (kGpuForms && has_runs) runs = first_runs(stream, first, count);
  // On the host a lane goes on where the one before it stopped.
  uint32_t run = !kGpuForms && has_runs ? run_holding(stream, first) : 0;
  lanes::each([&](uint32_t lane) {
    if (kGpuForms && has_runs) run = runs[lane];
    for (uint32_t b = 0; b < width; ++b) planes[b][lane] = 0;
    const uint32_t own = min_of(32U, count - min_of(count, lane * 32));
    for (uint32_t i = 0; i < own; ++i) {
      const uint32_t level = read_one_value(stream, run, first + lane * 32 + i);
      for (uint32_t b = 0; b < width; ++b) planes[b][lane] |= (level >> b & 1) << i;
    }
  });
}

/// Fills as many planes as the stream's values have bits. The stream must hold those values, and
/// `usual` is likely to be among them. A lane may then read its own words; bits past `count` are 0.
PQ_INLINE void expand_planes(const PageStream& stream, uint32_t first, uint32_t count,
                             uint32_t usual, Plane* planes) {
  const uint32_t width = stream.bit_width;
  if (stream.kind == StreamKind::kRuns) {
    if (width == 1) return expand_narrow_runs<1>(stream, first, count, usual, planes);
    if (width == 2) return expand_narrow_runs<2>(stream, first, count, usual, planes);
    if (width == 3) return expand_narrow_runs<3>(stream, first, count, usual, planes);
    if (width == 4) return expand_narrow_runs<4>(stream, first, count, usual, planes);
  }
  expand_one_by_one(stream, first, count, planes);
}

/// Compares a tile's levels with a number. The lowest kHeld planes, which are all that most columns
/// have, stay in registers.
template <uint32_t kHeld>
class LevelPlanes {
 public:
  PQ_INLINE LevelPlanes(const Plane* planes, uint32_t width) : planes_(planes), width_(width) {
    PQ_UNROLL
    for (uint32_t b = 0; b < kHeld; ++b) {
      lanes::each([&](uint32_t lane) { held_[b][lane] = b < width ? planes[b][lane] : 0; });
    }
  }

  [[nodiscard]] PQ_INLINE uint32_t width() const { return width_; }

  /// Which of each lane's levels are `least` or more.
  [[nodiscard]] PQ_INLINE LaneWords at_least(uint32_t least) const {
    LaneWords reached = lanes::per_lane([](uint32_t) { return ~0U; });
    const auto compare = [&](uint32_t b, const auto& plane) {
      const uint32_t clear = (least >> b & 1) - 1;
      lanes::each([&](uint32_t lane) {
        reached[lane] = (reached[lane] & plane[lane]) | (clear & (reached[lane] | plane[lane]));
      });
    };
    PQ_UNROLL
    for (uint32_t b = 0; b < kHeld; ++b) compare(b, held_[b]);
    if (least >> kHeld == 0 && width_ <= kHeld) return reached;
    PQ_NO_UNROLL
    for (uint32_t b = kHeld; b < width_; ++b) compare(b, planes_[b]);
    return least >> width_ == 0 ? reached : LaneWords{};
  }

 private:
  const Plane* planes_;
  uint32_t width_;
  LaneWords held_[kHeld];
};

}  // namespace parquetry
