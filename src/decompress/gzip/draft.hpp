// A gzip page between its two stages, and how the copy resolver reads it.
//
// The draft lies in the page's own target. Literals are in their final places. A match is at least
// 3 bytes long, which is room for its length and distance; a bitmap says where matches start.
#pragma once

#include "decompress/copies/tile.hpp"
#include "lanes/loads.hpp"

namespace parquetry::gzip {

struct Page {
  copies::PageTarget target;
  const uint8_t* stored = nullptr;
  uint32_t* match_starts = nullptr;  ///< a bit for each byte of the target; at first all clear
  uint32_t stored_size = 0;
};

struct Verdict {
  uint32_t drafted = 0;  ///< if not, the page is left to the host
  uint32_t checksum = 0;
};

inline constexpr uint32_t kShortestMatch = 3;
inline constexpr uint32_t kLongestMatch = 258;

PQ_INLINE void draft_match(const Page& page, uint32_t position, uint32_t size, uint32_t distance) {
  uint8_t* room = page.target.data + position;
  room[0] = size - kShortestMatch;
  room[1] = distance;
  room[2] = distance >> 8;
  atomic_or(page.match_starts + position / 32, 1U << position % 32);
}

struct Source {
  /// A match's first bytes that lie in another tile may be overwritten at any time, so the two
  /// matches that can have such are read beforehand.
  struct Cursor {
    const uint32_t* match_starts = nullptr;
    copies::Run entering;  ///< the last match before the tile, if it is near
    copies::Run leaving;   ///< the match that starts in the tile's last two bytes
  };

  const Page* pages;
  const Verdict* verdicts;

  [[nodiscard]] PQ_INLINE copies::PageTarget target(uint32_t page) const {
    return pages[page].target;
  }

  PQ_INLINE bool locate(uint32_t page, copies::Tile& tile, Cursor& cursor) const {
    if (verdicts[page].drafted == 0) return false;
    const uint32_t* starts = cursor.match_starts = pages[page].match_starts;
    tile.literals = tile.output;
    for (uint32_t end = tile.start; end != 0 && tile.start - end < kLongestMatch; end -= 32) {
      const uint32_t word = starts[end / 32 - 1];
      if (word == 0) continue;
      cursor.entering = match_at(tile, end - 33 + bit_width(word));
      break;
    }
    for (uint32_t back = 1; back < kShortestMatch && back <= tile.size; ++back) {
      if (starts_match(cursor, tile.end() - back))
        cursor.leaving = match_at(tile, tile.end() - back);
    }
    return true;
  }

  PQ_INLINE void write_runs(const copies::Tile& tile, const Cursor& cursor,
                            copies::Runs& runs) const {
    copies::RunWriter writer(tile, runs);
    const auto add_literals = [&](uint32_t position) {
      if (position < tile.end() && !starts_match(cursor, position)) {
        writer.add_inside({.position = position, .literal_at = position});
      }
    };
    copies::TileTeam::once([&] {
      writer.add(cursor.entering);
      add_literals(greater(tile.start, cursor.entering.position + cursor.entering.size));
    });
    copies::TileTeam::spread(divide_up(tile.size, 32U), [&](uint32_t row) {
      const uint32_t first = tile.start + row * 32;
      for (uint32_t word = load(cursor.match_starts + first / 32); word != 0; word &= word - 1) {
        const uint32_t position = first + lowest_bit(word);
        const bool leaves = position + kShortestMatch > tile.end();
        const copies::Run match = leaves ? cursor.leaving : match_at(tile, position);
        writer.add_inside(match);
        add_literals(position + match.size);
      }
    });
    writer.finish();
  }

 private:
  static PQ_INLINE bool starts_match(const Cursor& cursor, uint32_t position) {
    return (load(cursor.match_starts + position / 32) >> position % 32 & 1) != 0;
  }

  static PQ_INLINE copies::Run match_at(const copies::Tile& tile, uint32_t position) {
    const uint8_t* room = tile.output + position;
    return {position, room[0] + kShortestMatch, true, 0, room[1] | uint32_t{room[2]} << 8};
  }
};

}  // namespace parquetry::gzip
