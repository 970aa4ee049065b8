// Puts every block's literals in the scratch.
#pragma once

#include <cstring>

#include "codec/zstd/symbol_reader.hpp"

namespace parquetry::zstd {

/// Raw and run-length literals, a slice of a block to a warp.
struct CopyLiterals {
  static constexpr const char* kName = "copy zstd literals";
  static constexpr uint32_t kSliceSize = copies::kLargeTile;
  static constexpr uint32_t kSlices = kBlockLimit / kSliceSize;
  struct Shared {};

  const Block* blocks;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    const Block& block = blocks[item / kSlices];
    const uint32_t first = item % kSlices * kSliceSize;
    if (first >= block.kept_literals()) return;
    const uint32_t size = min_of(kSliceSize, block.kept_literals() - first);
    const uint8_t* stored = block.data + block.stored_literals.begin;
    const uint32_t from = first == 0 ? 0 : first + block.omitted_literals();
    uint8_t* target = block.literals + first;
    if (block.literals_kind == LiteralsKind::kRaw) {
      lanes::each(
          [&](uint32_t lane) { move_bytes<lanes::kCount>(target, stored + from, size, lane); });
    } else if (block.literals_kind == LiteralsKind::kRun) {
      const uint8_t byte = load(stored);
      lanes::spread(size, [&](uint32_t i) { target[i] = byte; });
    }
  }
};

/// Huffman-coded literals. A warp takes a block, with eight lanes for each of its four streams.
///
/// A lane's part of a stream is the symbols that start in an eighth of its bits. It guesses where
/// the first one starts by decoding from a little earlier, as Huffman codes soon fall into step. It
/// then counts its symbols, again until it starts where its neighbour ends, and at last writes
/// them.
struct DecodeLiterals {
  static constexpr const char* kName = "decode zstd literals";
  static constexpr uint32_t kThreads = 2 * lanes::kCount;
  static constexpr uint32_t kResidentThreads = 896;
  static constexpr uint32_t kStreams = 4;
  static constexpr uint32_t kParts = lanes::kCount / kStreams;

  struct Shared {
    HuffmanTable table;
    union {
      HuffmanTree tree;
      StagedWords staged;
    };
  };

  Scratch scratch;

  PQ_INLINE void operator()(uint32_t item, Shared& shared) const {
    Block& block = scratch.blocks[scratch.huffman_blocks[item]];
    const uint32_t shortest = shared.tree.build(block.data, block.tree, shared.table);
    if (shortest == 0 || !decode(block, shortest, shared)) {
      lanes::once([&] { atomic_or(&block.failed, 1); });
    }
  }

 private:
  struct CodedStream {
    BitStream bits;
    uint32_t first = 0;  ///< among the block's literals
    uint32_t count = 0;
  };

  /// The symbols that start at `entry`, and above `end`.
  struct Part {
    int32_t entry = 0;
    int32_t end = 0;
    int32_t exit = 0;
    uint32_t count = 0;
  };

  using Parts = lanes::PerLane<Part>;

  static PQ_INLINE CodedStream stream_of(const Block& block, uint32_t index) {
    constexpr uint32_t kJumpTableSize = 6;
    const Span stored = block.stored_literals;
    if (block.literals_kind == LiteralsKind::kOneStream) {
      if (index != 0) return {.bits = {.position = 0}};
      return {BitStream::open(block.data, stored), 0, block.literal_count};
    }
    const uint64_t sizes = load_u64(block.data + stored.begin);
    Span own{0, stored.begin + kJumpTableSize};
    for (uint32_t i = 0; i <= index; ++i) {
      const auto size = static_cast<uint16_t>(sizes >> 16 * i);
      own = {own.end, i == kStreams - 1 ? stored.end : own.end + size};
    }
    const uint32_t each = divide_up(block.literal_count, kStreams);
    if (own.end > stored.end || (kStreams - 1) * each > block.literal_count) return {};
    // All four count their bits from the same place.
    BitStream bits = BitStream::open(block.data, {stored.begin, own.end});
    bits.floor += static_cast<int32_t>(8 * (own.begin - stored.begin));
    return {bits, index * each, min_of(each, block.literal_count - index * each)};
  }

  /// False unless each stream holds exactly its symbols.
  static PQ_INLINE bool decode(const Block& block, uint32_t shortest, Shared& shared) {
    const auto streams =
        lanes::per_lane([&](uint32_t lane) { return stream_of(block, lane / kParts); });
    if (lanes::ballot([&](uint32_t lane) { return streams[lane].bits.is_overdrawn(); }) != 0) {
      return false;
    }
    const uint8_t* stored = block.data + block.stored_literals.begin;
    const SymbolRounds rounds(stored - place_in_quad(stored), shared.table, shared.staged);
    auto parts = guess_parts(streams, shortest, rounds);
    for (uint32_t stale = lanes::kAll; stale != 0;) {
      measure(parts, stale, rounds);
      const auto exits = lanes::per_lane([&](uint32_t lane) { return parts[lane].exit; });
      const auto entries = lanes::shifted_up(exits, 0);
      stale = lanes::ballot([&](uint32_t lane) {
        if (lane % kParts == 0 || parts[lane].entry == entries[lane]) return false;
        parts[lane].entry = entries[lane];
        return true;
      });
    }

    auto before = lanes::per_lane([&](uint32_t lane) { return parts[lane].count; });
    lanes::exclusive_sum(before);
    const auto before_stream =
        lanes::from_lanes(before, [](uint32_t lane) { return lane - lane % kParts; });
    lanes::each([&](uint32_t lane) { before[lane] -= before_stream[lane]; });
    const uint32_t wrong = lanes::ballot([&](uint32_t lane) {
      return lane % kParts == kParts - 1 &&
             (parts[lane].exit != streams[lane].bits.floor ||
              before[lane] + parts[lane].count != streams[lane].count);
    });
    if (wrong != 0) return false;
    const uint32_t skew = misalignment(block.literals, Output::kSector);
    const auto outputs = lanes::per_lane([&](uint32_t lane) {
      const uint32_t at = skew + streams[lane].first + before[lane];
      return Output{at, at + parts[lane].count};
    });
    write(parts, in_device_memory(block.literals - skew), outputs, rounds);
    return true;
  }

  /// Codes that all have one length never fall into step, so it starts at a multiple of that.
  static PQ_INLINE Parts guess_parts(const lanes::PerLane<CodedStream>& streams, uint32_t shortest,
                                     const SymbolRounds& rounds) {
    constexpr uint32_t kLeadInBits = 1024;
    const auto start_of = [&](uint32_t lane, uint32_t part, uint32_t codes_early) {
      const BitStream& bits = streams[lane].bits;
      const uint32_t codes =
          part * divide_up<uint32_t>(bits.position - bits.floor, kParts * shortest);
      const uint32_t skipped = (codes - min_of(codes, codes_early)) * shortest;
      return max_of(bits.position - static_cast<int32_t>(skipped), bits.floor);
    };
    auto parts = lanes::per_lane([&](uint32_t lane) {
      return Part{start_of(lane, lane % kParts, kLeadInBits / shortest),
                  start_of(lane, lane % kParts, 0)};
    });
    measure(parts, lanes::kAll, rounds);
    lanes::each([&](uint32_t lane) {
      parts[lane] = {parts[lane].exit, start_of(lane, lane % kParts + 1, 0)};
    });
    return parts;
  }

  /// Sets the exits and counts of the lanes in `chosen`.
  static PQ_INLINE void measure(Parts& parts, uint32_t chosen, const SymbolRounds& rounds) {
    const auto is_chosen = [&](uint32_t lane) { return (chosen >> lane & 1) != 0; };
    auto counts = lanes::per_lane([](uint32_t /*lane*/) { return 0U; });
    const auto readers = rounds.run([&](uint32_t lane) { return parts[lane].entry; },
                                    [&](uint32_t lane, const SymbolReader& reader) {
                                      return is_chosen(lane) && reader.position() > parts[lane].end;
                                    },
                                    [&](SymbolRounds::Readers& own) {
                                      lanes::each([&](uint32_t lane) {
                                        if (!is_chosen(lane)) return;
                                        SymbolReader& reader = own[lane];
                                        for (; reader.has<4>(parts[lane].end); counts[lane] += 4)
                                          reader.take<4>();
                                        for (; reader.has<1>(parts[lane].end); ++counts[lane])
                                          reader.take<1>();
                                      });
                                    });
    lanes::each([&](uint32_t lane) {
      if (!is_chosen(lane)) return;
      parts[lane].exit = readers[lane].position();
      parts[lane].count = counts[lane];
    });
  }

  /// What a lane has left to write of the block's literals.
  struct Output {
    static constexpr uint32_t kSector = 32;
    static_assert(kSector <= SymbolReader::kMostAtOnce);

    uint32_t at;  ///< from a multiple of kSector
    uint32_t end;

    [[nodiscard]] PQ_INLINE bool has_sector() const {
      return at % kSector == 0 && end - at >= kSector;
    }
  };

  static PQ_INLINE void write(const Parts& parts, uint8_t* base, lanes::PerLane<Output> outputs,
                              const SymbolRounds& rounds) {
    rounds.run([&](uint32_t lane) { return parts[lane].entry; },
               [&](uint32_t lane, const SymbolReader& /*reader*/) {
                 return outputs[lane].at != outputs[lane].end;
               },
               [&](SymbolRounds::Readers& readers) {
                 const auto edge = [&](uint32_t lane) {
                   write_edge(readers[lane], base, outputs[lane]);
                 };
                 lanes::each(edge);
                 while (write_sectors(readers, base, outputs)) {
                 }
                 lanes::each(edge);
               });
  }

  /// Writes what comes before a lane's first whole sector, or after its last.
  static PQ_INLINE void write_edge(SymbolReader& reader, uint8_t* base, Output& output) {
    while (output.at != output.end && !output.has_sector() && reader.is_staged<1>()) {
      if (output.at % 4 == 0 && output.end - output.at >= 4) {
        const uint32_t word = reader.take<4>();
        std::memcpy(__builtin_assume_aligned(base + output.at, 4), &word, 4);
        output.at += 4;
      } else {
        base[output.at++] = reader.take<1>();
      }
    }
  }

  /// Each lane that can decodes a sector. Stores of half a sector are slow, so two lanes together
  /// store the one's sector and then the other's. False if none could.
  static PQ_INLINE bool write_sectors(SymbolRounds::Readers& readers, uint8_t* base,
                                      lanes::PerLane<Output>& outputs) {
    const uint32_t ready = lanes::ballot([&](uint32_t lane) {
      return outputs[lane].has_sector() && readers[lane].is_staged<Output::kSector>();
    });
    if (ready == 0) return false;
    // An even lane stores first halves, and an odd lane second halves.
    lanes::PerLane<Quad> kept;
    lanes::PerLane<Quad> swapped;
    lanes::each([&](uint32_t lane) {
      Quad halves[2] = {};
      if ((ready >> lane & 1) != 0) {
        PQ_UNROLL
        for (uint32_t i = 0; i < 8; ++i) halves[i / 4].word[i % 4] = readers[lane].take<4>();
      }
      kept[lane] = lane % 2 == 0 ? halves[0] : halves[1];
      swapped[lane] = lane % 2 == 0 ? halves[1] : halves[0];
    });
    const auto from_other = [](auto value) {
      return lanes::from_lanes(lanes::per_lane(value), [](uint32_t lane) { return lane ^ 1; });
    };
    PQ_UNROLL
    for (uint32_t i = 0; i < 4; ++i) {
      const auto words = from_other([&](uint32_t lane) { return swapped[lane].word[i]; });
      lanes::each([&](uint32_t lane) { swapped[lane].word[i] = words[lane]; });
    }
    const auto other_at = from_other([&](uint32_t lane) { return outputs[lane].at; });
    lanes::each([&](uint32_t lane) {
      PQ_UNROLL
      for (uint32_t parity = 0; parity < 2; ++parity) {
        const bool is_own = lane % 2 == parity;
        if ((ready >> (lane - lane % 2 + parity) & 1) == 0) continue;
        store_quad(base + (is_own ? outputs[lane].at : other_at[lane]) + lane % 2 * sizeof(Quad),
                   is_own ? kept[lane] : swapped[lane]);
      }
      if ((ready >> lane & 1) != 0) outputs[lane].at += Output::kSector;
    });
    return true;
  }
};

}  // namespace parquetry::zstd
