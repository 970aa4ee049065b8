// The executor's own kernels: masks of rows, their positions, and moving cached pages.
#pragma once

#include "base/lanes/move_bytes.hpp"
#include "base/lanes/search.hpp"
#include "column/bitmap.hpp"
#include "format/roaring_container.hpp"
#include "plan/step_range.hpp"

namespace parquetry {

/// For each piece: sets the bits of its rows in a cleared mask.
struct MarkDeleted {
  static constexpr const char* kName = "rows: deleted";
  struct Shared {};
  struct Piece {
    RoaringContainer container;
    /// Of its copy in `bytes`.
    size_t offset;
    /// The positions in the file that count, and what makes them the step's rows.
    int64_t begin;
    int64_t end;
    int64_t shift;
  };
  const Piece* pieces;
  const uint8_t* bytes;
  uint32_t* mask;

  PQ_INLINE void operator()(uint32_t index, Shared& /*shared*/) const {
    Piece piece = pieces[index];
    piece.container.bytes = bytes + piece.offset;
    lanes::spread(piece.container.items, [&](uint32_t item) {
      piece.container.visit(item, piece.begin, piece.end, [&](int64_t position, uint32_t bits) {
        set_bits(mask, position + piece.shift, bits == ~0U, bits);
      });
    });
  }
};

/// For each block of rows: writes its words of a step's mask, and counts their bits.
struct MakeMask {
  static constexpr const char* kName = "rows: mask";
  static constexpr int64_t kBlockRows = int64_t{32} * lanes::kCount;
  struct Shared {};
  const StepRange* ranges;
  uint32_t range_count;
  /// Each is null, or has a spare word.
  const uint32_t* matches;
  const uint32_t* given;
  /// Null, or by the step's own rows.
  const uint32_t* deleted;
  uint32_t* mask;
  uint32_t* counts;

  PQ_INLINE void operator()(uint32_t block, Shared& /*shared*/) const {
    const size_t first = size_t{block} * lanes::kCount;
    const auto words = lanes::per_lane(
        [&](uint32_t lane) { return word_from(static_cast<int64_t>(first + lane) * 32); });
    lanes::each([&](uint32_t lane) { mask[first + lane] = words[lane]; });
    const uint32_t count = lanes::sum([&](uint32_t lane) { return count_bits(words[lane]); });
    lanes::once([&] { counts[block] = count; });
  }

  [[nodiscard]] PQ_INLINE uint32_t word_from(int64_t row) const {
    uint32_t word = 0;
    for (uint32_t i = last_at_most(range_count, row, [&](uint32_t r) { return ranges[r].begin; });
         i < range_count && ranges[i].begin < row + 32; ++i) {
      const StepRange& range = ranges[i];
      const int64_t from = max_of(row, range.begin);
      if (from >= range.end) continue;
      const int64_t skipped = from - range.begin;
      word |= (low_bits(static_cast<uint32_t>(min_of<int64_t>(range.end - from, 32))) &
               bits_of(matches, range.first_tested + skipped) &
               bits_of(given, range.first_masked + skipped))
              << (from - row);
    }
    return word != 0 && deleted != nullptr ? word & ~load(deleted + row / 32) : word;
  }

  static PQ_INLINE uint32_t bits_of(const uint32_t* words, int64_t first) {
    return words == nullptr ? ~0U
                            : load_bits(words + first / 32, static_cast<uint32_t>(first % 32));
  }
};

/// For each block of a step's mask: writes where its chosen rows lie among the tested ones.
struct ListChosenRows {
  static constexpr const char* kName = "rows: list";
  struct Shared {};
  const StepRange* ranges;
  uint32_t range_count;
  const uint32_t* mask;
  /// For each block: the chosen rows before it.
  const int64_t* before;
  /// Later rows are left out.
  int64_t count;
  uint64_t* rows;

  PQ_INLINE void operator()(uint32_t block, Shared& /*shared*/) const {
    const int64_t first = int64_t{block} * lanes::kCount;
    auto ranks = lanes::per_lane([&](uint32_t lane) { return count_bits(mask[first + lane]); });
    lanes::exclusive_sum(ranks);
    lanes::each([&](uint32_t lane) {
      const int64_t start = (first + lane) * 32;
      uint32_t range =
          last_at_most(range_count, start, [&](uint32_t r) { return ranges[r].begin; });
      int64_t rank = before[block] + ranks[lane];
      for (uint32_t rest = mask[first + lane]; rest != 0 && rank < count; rest &= rest - 1) {
        const int64_t row = start + lowest_bit(rest);
        while (ranges[range].end <= row) ++range;
        rows[rank++] = ranges[range].first_tested + row - ranges[range].begin;
      }
    });
  }
};

/// A selection of rows, in words of 32.
struct SelectedWords {
  uint64_t begin;
  uint64_t end;
  const uint32_t* mask;
  /// Under a mask: for each word from the first, the selected rows before it.
  uint64_t* ranks;

  [[nodiscard]] PQ_INLINE uint64_t first_word() const { return begin / 32; }
  [[nodiscard]] PQ_INLINE uint64_t word_count() const { return end / 32 + 1 - first_word(); }

  [[nodiscard]] PQ_INLINE uint32_t bits(uint64_t word) const {
    const auto below = [&](uint64_t row) {
      return low_bits(
          static_cast<uint32_t>(min_of<uint64_t>(max_of(row, word * 32) - word * 32, 32)));
    };
    const uint32_t in_range = below(end) & ~below(begin);
    return mask != nullptr && in_range != 0 ? in_range & load(mask + word) : in_range;
  }

  /// The selected rows before any row.
  [[nodiscard]] PQ_INLINE uint64_t rank(uint64_t any_row) const {
    const uint64_t row = min_of(max_of(any_row, begin), end);
    if (mask == nullptr) return row - begin;
    return ranks[row / 32 - first_word()] +
           count_bits(bits(row / 32) & low_bits(static_cast<uint32_t>(row % 32)));
  }
};

/// For each word.
struct CountRowsInWords {
  static constexpr const char* kName = "rows: count";
  SelectedWords words;

  PQ_INLINE void operator()(uint32_t item) const {
    words.ranks[item] = count_bits(words.bits(words.first_word() + item));
  }
};

/// For each of the `rows`, which it replaces by their ranks.
struct RankRows {
  static constexpr const char* kName = "rows: rank";
  SelectedWords words;
  uint64_t* rows;

  PQ_INLINE void operator()(uint32_t item) const { rows[item] = words.rank(rows[item]); }
};

struct SpanStart {
  uint64_t row;
  uint64_t position;
};

/// For each kRowsPerItem rows from the selection's begin.
struct WritePositions {
  static constexpr const char* kName = "rows: positions";
  static constexpr uint64_t kRowsPerItem = 1024;
  struct Shared {};
  SelectedWords words;
  const SpanStart* spans;
  uint32_t span_count;
  uint64_t* positions;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    const uint64_t first = words.begin + item * kRowsPerItem;
    const uint64_t count = min_of(uint64_t{kRowsPerItem}, words.end - first);
    const auto span_of = [&](uint64_t row, uint32_t low, uint32_t among) {
      return low + last_at_most(among, row, [&](uint32_t i) { return spans[low + i].row; });
    };
    const uint32_t low = span_of(first, 0, span_count);
    const uint32_t among = span_of(first + count - 1, 0, span_count) - low + 1;
    lanes::spread(count, [&](uint64_t i) {
      const uint64_t row = first + i;
      if (words.mask != nullptr && (load(words.mask + row / 32) >> row % 32 & 1) == 0) return;
      const SpanStart& span = spans[span_of(row, low, among)];
      positions[words.rank(row)] = span.position + row - span.row;
    });
  }
};

/// For each move.
struct MovePages {
  static constexpr const char* kName = "pages: move";
  static constexpr size_t kMostBytes = 16 << 10;
  struct Shared {};
  struct Move {
    uint8_t* target;
    const uint8_t* source;
    uint32_t size;
  };
  const Move* moves;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    const Move move = moves[item];
    lanes::each([&](uint32_t lane) {
      move_bytes<lanes::kCount>(move.target, move.source, move.size, lane);
    });
  }
};

}  // namespace parquetry
