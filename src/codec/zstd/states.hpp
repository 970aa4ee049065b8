// Follows each block's three FSE states. This is ZSTD's one long serial chain, so it does nothing
// else: it leaves each sequence's codes and the place of its other bits for sequences.hpp.
#pragma once

#include "codec/zstd/bit_stream.hpp"
#include "codec/zstd/codes.hpp"

namespace parquetry::zstd {

struct CodedSequence {
  /// Where its bits end, counted from the 16-byte boundary at or before stored_sequences.
  uint32_t top = 0;
  uint32_t codes = 0;  ///< in the low 6 bits of a byte for each field

  [[nodiscard]] PQ_INLINE uint32_t code(uint32_t field) const { return codes >> 8 * field & 63; }
};

/// Four lanes take a block: three build its tables, while the fourth finds its stream.
struct FollowStates {
  static constexpr const char* kName = "follow zstd states";
  static constexpr uint32_t kThreads = lanes::kCount;
  static constexpr uint32_t kParts = kFields + 1;
  static constexpr uint32_t kBlocks = lanes::kCount / kParts;
  static constexpr int32_t kStagedQuads = 32;
  /// A lane that finishes a round early waits for the others, so rounds are kept short.
  static constexpr uint32_t kRoundSequences = 192;
  static constexpr uint32_t kMostSequenceBits = 89;

  struct Slot {
    Transition literal_lengths[512];
    Transition offsets[256];
    Transition match_lengths[512];
    union {
      Distribution distributions[kParts];
      uint32_t staged[kStagedQuads * 4 + 1];
    };
    /// Each table's log, then where the stream starts; kNowhere if that part failed.
    uint32_t found[kParts];
  };

  struct Shared {
    Slot slots[kBlocks];
  };

  Scratch scratch;
  uint32_t count;

  PQ_INLINE void operator()(uint32_t item, Shared& shared) const {
    const auto blocks = lanes::per_lane([&](uint32_t lane) {
      const uint32_t index = item * kBlocks + lane / kParts;
      return index < count ? scratch.blocks + scratch.sequence_blocks[index] : nullptr;
    });
    lanes::each([&](uint32_t lane) {
      if (blocks[lane] == nullptr) return;
      Slot& slot = shared.slots[lane / kParts];
      slot.found[lane % kParts] = prepare(*blocks[lane], lane % kParts, slot);
    });
    lanes::sync();
    auto chains = lanes::per_lane([&](uint32_t lane) {
      return blocks[lane] == nullptr ? Chain{} : start(*blocks[lane], shared.slots[lane / kParts]);
    });
    follow(chains, shared);
    lanes::each([&](uint32_t lane) {
      if (blocks[lane] != nullptr && !chains[lane].stream.is_used_up()) {
        atomic_or(&blocks[lane]->failed, 1);
      }
    });
  }

 private:
  struct States {
    Transition literal_length{};
    Transition offset{};
    Transition match_length{};
  };

  struct Chain {
    BitStream stream;
    SequenceSlot* next = nullptr;
    uint32_t left = 0;
    States states;
  };

  /// A chain in its staged bits. It loads the next 64 beside the next states, so that a sequence
  /// waits for shared memory only once.
  struct Cursor {
    States states;
    uint32_t position = 0;
    uint32_t high = 0;
    uint32_t low = 0;
    Transition sum{};  ///< of the last sequence's states

    PQ_INLINE void look(const Slot& slot) {
      const uint32_t* words = slot.staged + word_of(position);
      low = funnel(words[0], words[1], position);
      high = funnel(words[1], words[2], position);
    }

    /// Without kLongValues, the result is wrong if the sequence's values take 32 bits or more.
    template <bool kLongValues>
    PQ_INLINE void step(const Slot& slot) {
      const auto [literal_length, offset, match_length] = states;
      sum = {literal_length.word + offset.word + match_length.word};
      const uint32_t next = sum.take_bits_from(position);
      if (kLongValues && sum.value_bits() >= 32) {
        position -= 32;
        look(slot);
      }
      const uint32_t bits = funnel_left(low, high, sum.word >> 8);
      const uint32_t second_bits = funnel_left(0, bits, literal_length.word);
      const uint32_t third_bits = funnel_left(0, bits, literal_length.word + match_length.word);
      position = next;
      look(slot);
      states.literal_length = after(slot.literal_lengths, literal_length, bits);
      states.match_length = after(slot.match_lengths, match_length, second_bits);
      states.offset = after(slot.offsets, offset, third_bits);
    }
  };

  /// Reads how `section` gives a field's table, at `at`. Returns where that ends, or kNowhere.
  static PQ_INLINE uint32_t read_table(const uint8_t* data, Span section, uint32_t at,
                                       uint32_t field, Distribution& distribution) {
    const TableMode mode = table_mode(load(data + section.begin), field);
    if (mode == TableMode::kDescribed) {
      return read_distribution(data, {at, section.end}, field_limits(field), distribution);
    }
    if (mode == TableMode::kOneSymbol) {
      const uint32_t symbol = load(data + at);
      if (at == section.end || symbol >= field_limits(field).symbols) return kNowhere;
      for (uint32_t i = 0; i <= symbol; ++i) distribution.counts[i] = i == symbol ? 1 : 0;
      distribution.symbols = symbol + 1;
      distribution.log = 0;
      return at + 1;
    }
    if (mode == TableMode::kPredefined) distribution = predefined_distribution(field);
    return at;
  }

  /// Returns what Slot::found holds for this part.
  static PQ_INLINE uint32_t prepare(const Block& block, uint32_t part, Slot& slot) {
    const Span section = part == kFields ? block.stored_sequences : block.tables[part];
    Distribution& distribution = slot.distributions[part];
    uint32_t at = section.begin + 1;
    for (uint32_t field = 0; field <= part && field < kFields && at != kNowhere; ++field) {
      at = read_table(block.data, section, at, field, distribution);
    }
    if (part == kFields || at == kNowhere) return at;
    Transition* table = part == kOffset          ? slot.offsets
                        : part == kLiteralLength ? slot.literal_lengths
                                                 : slot.match_lengths;
    build_table(distribution, table, [&](uint32_t code) { return code_range(part, code).bits; });
    return distribution.log;
  }

  static PQ_INLINE Chain start(const Block& block, const Slot& slot) {
    for (const uint32_t found : slot.found) {
      if (found == kNowhere) return {};
    }
    BitStream stream = BitStream::open(block.data, block.stored_sequences);
    stream.floor += static_cast<int32_t>(8 * (slot.found[kFields] - block.stored_sequences.begin));
    Chain chain{.next = block.sequences, .left = block.sequence_count};
    chain.states.literal_length = slot.literal_lengths[stream.take(slot.found[kLiteralLength])];
    chain.states.offset = slot.offsets[stream.take(slot.found[kOffset])];
    chain.states.match_length = slot.match_lengths[stream.take(slot.found[kMatchLength])];
    chain.stream = stream;
    if (stream.is_overdrawn()) return {};
    return chain;
  }

  /// A block's four lanes hold the same chain, and share the staging of its bits.
  static PQ_INLINE void follow(lanes::PerLane<Chain>& chains, Shared& shared) {
    while (lanes::ballot([&](uint32_t lane) { return chains[lane].left != 0; }) != 0) {
      lanes::sync();
      lanes::each([&](uint32_t lane) {
        if (chains[lane].left == 0) return;
        Slot& slot = shared.slots[lane / kParts];
        chains[lane].stream.stage<kStagedQuads, kParts>(
            lane % kParts, [&](uint32_t i, uint32_t word) { slot.staged[i] = word; });
      });
      lanes::sync();
      lanes::each([&](uint32_t lane) {
        constexpr uint32_t kAtOnce = 8;
        if (chains[lane].left >= kAtOnce) {
          run_round<kAtOnce>(chains[lane], shared.slots[lane / kParts]);
        } else if (chains[lane].left != 0) {
          run_round<1>(chains[lane], shared.slots[lane / kParts]);
        }
      });
    }
  }

  /// Takes sequences kAtOnce at a time, with no check between them.
  template <uint32_t kAtOnce>
  static PQ_INLINE void run_round(Chain& chain, const Slot& slot) {
    // Here a position is that of the low end of the next 64 bits.
    const int32_t origin = chain.stream.stage_origin<kStagedQuads>() + 64;
    Cursor cursor{chain.states, static_cast<uint32_t>(chain.stream.position - origin)};
    cursor.look(slot);
    const uint32_t most = min_of(chain.left, kRoundSequences);
    uint32_t done = 0;
    do {
      SequenceSlot* slots = in_device_memory(chain.next + done);
      const Cursor before = cursor;
      uint32_t all_sums = 0;
      PQ_UNROLL
      for (uint32_t i = 0; i < kAtOnce; ++i) {
        slots[i] = {cursor.position + origin, codes_of(cursor.states)};
        cursor.step<false>(slot);
        all_sums |= cursor.sum.word;
      }
      if (Transition{all_sums}.value_bits() >= 32) {
        cursor = before;
        PQ_NO_UNROLL
        for (uint32_t i = 0; i < kAtOnce; ++i) {
          slots[i] = {cursor.position + origin, codes_of(cursor.states)};
          cursor.step<true>(slot);
        }
      }
      done += kAtOnce;
    } while (done + kAtOnce <= most && cursor.position >= kAtOnce * kMostSequenceBits);
    chain.states = cursor.states;
    chain.next += done;
    chain.left -= done;
    // The last sequence has no next states.
    if (chain.left == 0) cursor.position += cursor.sum.state_bits();
    chain.stream.position = origin + static_cast<int32_t>(cursor.position);
    if (chain.stream.is_overdrawn()) chain.left = 0;
  }

  /// `bits` has the stream's next bits at its high end.
  static PQ_INLINE Transition after(const Transition* table, Transition from, uint32_t bits) {
    return table[funnel_left(bits, from.stem(), from.word)];
  }

  static PQ_INLINE uint32_t codes_of(const States& states) {
    const auto [literal_length, offset, match_length] = states;
#ifdef __CUDA_ARCH__
    return __byte_perm(__byte_perm(literal_length.word, offset.word, 0x62), match_length.word,
                       0x610);
#else
    return literal_length.symbol() | offset.symbol() << 8 | match_length.symbol() << 16;
#endif
  }
};

}  // namespace parquetry::zstd
