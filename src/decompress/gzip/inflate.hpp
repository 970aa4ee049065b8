// Decodes a gzip page's Huffman codes into a draft (draft.hpp), with a team.
//
// Only decoding finds a block's end, so blocks are taken in order. Inside one, each thread decodes
// a share of the bits from a guessed start, and does it again until it starts where its neighbour
// ends. Huffman codes soon fall into step, so that takes few turns.
#pragma once

#include "decompress/copies/move_bytes.hpp"
#include "decompress/gzip/block_header.hpp"
#include "decompress/gzip/draft.hpp"
#include "device/fault.hpp"

namespace parquetry::gzip {

struct InflateMemory {
  StagedBits bits;
  BlockCodes codes;
  // For each share.
  uint32_t entries[kThreads];
  uint32_t exits[kThreads];
  uint32_t outputs[kThreads];  ///< how many bytes it gives; then, those of its group before it
  bool stale[kThreads];

  uint32_t group_outputs[kThreads / lanes::kCount];
  uint32_t first_stale;
  uint32_t last_share;
  uint32_t reaches_out;  ///< whether a match starts before the page
};

/// Every thread of the team holds a copy, and all copies agree.
class Inflater {
 public:
  PQ_INLINE Inflater(const Page& page, InflateMemory& memory) : page_(page), memory_(memory) {}

  /// Takes only a valid page of one member with a plain header, and only while that goes fast.
  PQ_INLINE Verdict run() {
    constexpr uint32_t kPlainHeader = 0x00088b1f;
    if (page_.stored_size <= kHeaderSize + kTrailerSize) return {};
    const uint8_t* trailer = page_.stored + body_end();
    if (load_u32(page_.stored) != kPlainHeader || load_u32(trailer + 4) != page_.target.size)
      return {};
    PageTeam::once([&] { memory_.reaches_out = 0; });
    for (bool last = false; !last;) {
      if (!take_block(last)) return {};
    }
    PageTeam::sync();
    const bool whole = divide_up<uint64_t>(bit_, 8) == body_end() && output_ == page_.target.size;
    return {whole && memory_.reaches_out == 0, load_u32(trailer)};
  }

 private:
  static constexpr uint32_t kHeaderSize = 10;
  static constexpr uint32_t kTrailerSize = 8;
  // Flags of an exit.
  static constexpr uint32_t kBlockEnds = 1U << 30;
  static constexpr uint32_t kBad = 1U << 31;

  [[nodiscard]] PQ_INLINE uint32_t body_end() const { return page_.stored_size - kTrailerSize; }
  [[nodiscard]] PQ_INLINE uint32_t byte() const { return static_cast<uint32_t>(bit_ / 8); }

  /// Counts work that takes a few microseconds a turn. Tiny blocks, and codes that don't fall into
  /// step, use up more turns than the bytes earn; a host thread is faster on those.
  PQ_INLINE bool spend(uint32_t turns) {
    constexpr uint32_t kFreeTurns = 192;
    constexpr uint32_t kBytesForTurn = 1024;
    turns_ += turns;
    return turns_ <= kFreeTurns + byte() / kBytesForTurn && byte() < body_end();
  }

  /// Stages bits from the present one on, and returns its number among them.
  PQ_INLINE uint32_t stage(uint32_t bits) {
    memory_.bits.stage(page_.stored, page_.stored_size, byte(), bits);
    return bit_ % 8;
  }

  PQ_INLINE void move_to(uint32_t staged_bit) { bit_ += staged_bit - bit_ % 8; }

  PQ_INLINE bool take_block(bool& last) {
    enum Type : uint8_t { kStored, kFixed, kDescribed };
    if (!spend(2)) return false;
    uint32_t bit = stage(BlockCodes::kLongestHeader);
    const uint32_t header = memory_.bits.peek(bit);
    const uint32_t type = header >> 1 & 3;
    last = (header & 1) != 0;
    bit += 3;
    if (type == kStored) return take_stored(round_up(bit, 8U));
    if (type == kFixed) {
      memory_.codes.set_fixed();
    } else if (type != kDescribed || !memory_.codes.read(memory_.bits, bit)) {
      return false;
    }
    move_to(bit);
    for (uint32_t exit = 0; exit < kBlockEnds;) {
      exit = take_round();
      if (exit >= kBad) return false;
      move_to(exit % kBlockEnds);
    }
    return true;
  }

  PQ_INLINE bool take_stored(uint32_t bit) {
    const uint32_t sizes = memory_.bits.peek(bit);
    const uint32_t size = sizes & 0xffff;
    move_to(bit + 32);
    if (~sizes >> 16 != size || byte() + size > body_end() || size > page_.target.size - output_) {
      return false;
    }
    PageTeam::spread(kThreads, [&](uint32_t thread) {
      move_bytes<kThreads>(page_.target.data + output_, page_.stored + byte(), size, thread);
    });
    bit_ += 8 * size;
    output_ += size;
    return true;
  }

  /// Decodes a share for each thread, or up to the block's end. Returns the last share's exit.
  PQ_INLINE uint32_t take_round() {
    if (!spend(1)) return kBad;
    const uint32_t shares = lesser(kThreads, divide_up(body_end() - byte(), kShareBits / 8));
    const uint32_t first = stage(shares * kShareBits);
    PageTeam::spread(shares, [&](uint32_t share) {
      memory_.entries[share] = share == 0 ? first : share * kShareBits;
      measure(share);
    });
    while (!check_entries(shares)) {
      if (!spend(1)) return kBad;
      PageTeam::spread(shares, [&](uint32_t share) {
        if (memory_.stale[share]) measure(share);
      });
    }
    const uint32_t used = memory_.last_share + 1;
    const uint32_t exit = memory_.exits[used - 1];
    const uint32_t total = sum_outputs(used);
    if (exit >= kBad || total > page_.target.size - output_) return kBad;
    PageTeam::spread(used, [&](uint32_t share) { write(share); });
    output_ += total;
    return exit;
  }

  /// Moves each entry to the exit before it. True if none moved, up to where the block stops.
  PQ_INLINE bool check_entries(uint32_t shares) {
    PageTeam::sync();
    PageTeam::once([&] {
      memory_.first_stale = kThreads;
      memory_.last_share = shares - 1;
    });
    PageTeam::sync();
    PageTeam::spread(shares, [&](uint32_t share) {
      const uint32_t entry = share == 0 ? memory_.entries[0] : memory_.exits[share - 1];
      memory_.stale[share] = entry < kBlockEnds && entry != memory_.entries[share];
      if (memory_.stale[share]) {
        memory_.entries[share] = entry;
        atomic_min(&memory_.first_stale, share);
      }
      if (memory_.exits[share] >= kBlockEnds) atomic_min(&memory_.last_share, share);
    });
    PageTeam::sync();
    return memory_.first_stale > memory_.last_share;
  }

  PQ_INLINE uint32_t sum_outputs(uint32_t used) {
    const uint32_t groups = divide_up(used, lanes::kCount);
    PageTeam::spread_over_groups(groups, [&](uint32_t group) {
      uint32_t* outputs = memory_.outputs + group * lanes::kCount;
      auto sums = lanes::per_lane(
          [&](uint32_t lane) { return group * lanes::kCount + lane < used ? outputs[lane] : 0; });
      const uint32_t total = lanes::exclusive_sum(sums);
      lanes::each([&](uint32_t lane) { outputs[lane] = sums[lane]; });
      lanes::once([&] { memory_.group_outputs[group] = total; });
    });
    PageTeam::sync();
    return output_before_group(groups);
  }

  [[nodiscard]] PQ_INLINE uint32_t output_before_group(uint32_t group) const {
    uint32_t total = 0;
    for (uint32_t i = 0; i < group; ++i) total += memory_.group_outputs[i];
    return total;
  }

  PQ_INLINE void measure(uint32_t share) {
    uint32_t output = 0;
    memory_.exits[share] = decode(
        share, [&](uint32_t /*literal*/) { ++output; },
        [&](uint32_t size, uint32_t /*distance*/) { output += size; });
    memory_.outputs[share] = output;
  }

  PQ_INLINE void write(uint32_t share) {
    uint32_t position =
        output_ + output_before_group(share / lanes::kCount) + memory_.outputs[share];
    bool reaches_out = false;
    decode(
        share, [&](uint32_t literal) { page_.target.data[position++] = literal; },
        [&](uint32_t size, uint32_t distance) {
          reaches_out |= distance > position;
          draft_match(page_, position, size, distance);
          position += size;
        });
    if (reaches_out) atomic_or(&memory_.reaches_out, 1);
  }

  /// Takes the symbols that start in a share, from its entry on. Returns its exit.
  template <class OnLiteral, class OnMatch>
  PQ_INLINE uint32_t decode(uint32_t share, OnLiteral on_literal, OnMatch on_match) const {
    uint32_t bit = memory_.entries[share];
    while (bit < (share + 1) * kShareBits) {
      const uint32_t bits = memory_.bits.peek(bit);
      const Meaning symbol = memory_.codes.literals.decode(bits);
      bit += symbol.all_bits();
      if (symbol.kind() == Meaning::kPlain) {
        on_literal(symbol.value(bits));
      } else if (symbol.kind() == Meaning::kLength) {
        const uint32_t more_bits = memory_.bits.peek(bit);
        const Meaning distance = memory_.codes.distances.decode(more_bits);
        bit += distance.kind() == Meaning::kBad ? kBad : distance.all_bits();
        on_match(symbol.value(bits), distance.value(more_bits));
      } else {
        bit += symbol.kind() == Meaning::kBad ? kBad : kBlockEnds;
      }
    }
    return bit;
  }

  Page page_;
  InflateMemory& memory_;
  uint64_t bit_ = 8 * kHeaderSize;
  uint32_t output_ = 0;
  uint32_t turns_ = 0;
};

struct Inflate {
  static constexpr const char* kName = "inflate";
  static constexpr uint32_t kThreads = gzip::kThreads;
  static constexpr uint32_t kResidentThreads = 1280;
  using Shared = InflateMemory;

  const Page* pages;
  Verdict* verdicts;

  PQ_INLINE void operator()(uint32_t item, Shared& shared) const {
    const Verdict verdict = Inflater(pages[item], shared).run();
    PageTeam::once([&] { verdicts[item] = verdict; });
  }
};

/// A member's CRC is a part of its stream, so a mismatch is not the fault of a page's checksum.
struct BlameStream {
  static constexpr const char* kName = "raise fault";

  const uint64_t* mismatch;
  FaultSink faults;

  PQ_INLINE void operator()(uint32_t /*item*/) const {
    if (*mismatch == FaultSink::kClear) return;
    faults.raise(static_cast<uint32_t>(*mismatch >> 8), Fault::kCompressedStream);
  }
};

}  // namespace parquetry::gzip
