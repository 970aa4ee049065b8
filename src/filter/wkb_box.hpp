// Whether the bounding box of a geometry in WKB meets a given box.
//
// No box is built. A range meets another if some coordinate is at or above its start and some is at
// or below its end, so a geometry's coordinates only set flags, in any order and on any lanes.
#pragma once

#include <bit>
#include <cmath>

#include "base/lanes/atomics.hpp"
#include "filter/predicate_kernels.hpp"
#include "format/bounding_box.hpp"

namespace parquetry {

class WkbBoxTest {
 public:
  /// What has been found in a geometry.
  enum Flag : uint8_t {
    kFromMinX = 1,
    kUpToMaxX = 2,
    kFromMinY = 4,
    kUpToMaxY = 8,
    kMalformed = 16,
    kUnknownType = 32,
  };
  static constexpr uint32_t kFaults = kMalformed | kUnknownType;

  BoundingBox box;
  /// Edges are the shorter arcs of great circles, and x is a longitude.
  bool spherical = false;

  [[nodiscard]] PQ_INLINE bool is_met(uint32_t flags) const {
    const uint32_t in_x = flags & kInX;
    return (flags & kInY) == kInY && (box.wraps() ? in_x != 0 : in_x == kInX);
  }

  /// The geometry's flags. With kWarp, all lanes share its coordinates; else one reads them all.
  template <bool kWarp>
  [[nodiscard]] PQ_INLINE uint32_t scan(const BytesKey& wkb) const {
    Cursor at{wkb.bytes, wkb.size};
    uint32_t flags = 0;
    // A collection's members follow it, so counting them takes the place of a stack.
    for (uint64_t left = wkb.size == 0 ? 0 : 1; left != 0 && !at.failed; --left) {
      const uint32_t type = at.header();
      if (type == kPoint) {
        flags |= points<false>(at, 1).flags;
      } else if (type == kLine) {
        flags |= points<kWarp>(at, at.number()).flags;
      } else if (type == kPolygon) {
        flags |= rings<kWarp>(at);
      } else if (type > kPolygon && type <= kCollection) {
        left += at.number();
      } else {
        return type != 0 && type <= kLastIsoType ? kUnknownType : kMalformed;
      }
    }
    return at.failed ? uint32_t{kMalformed} : flags;
  }

 private:
  static constexpr uint32_t kInX = kFromMinX | kUpToMaxX;
  static constexpr uint32_t kInY = kFromMinY | kUpToMaxY;
  static constexpr uint32_t kPoint = 1;
  static constexpr uint32_t kLine = 2;
  static constexpr uint32_t kPolygon = 3;
  static constexpr uint32_t kCollection = 7;
  /// Those after the collection are curves and surfaces.
  static constexpr uint32_t kLastIsoType = 17;

  struct Point {
    double x;
    double y;
  };

  /// After a failure, which lasts, every number reads as zero.
  struct Cursor {
    const uint8_t* bytes;
    uint64_t left;
    bool failed = false;
    bool big_endian = false;
    uint32_t point_size = 0;

    PQ_INLINE const uint8_t* take(uint64_t size) {
      failed |= size > left;
      if (failed) return nullptr;
      left -= size;
      bytes += size;
      return bytes - size;
    }

    /// Byte by byte, as an array has no slack after its last value.
    [[nodiscard]] PQ_INLINE uint32_t word(const uint8_t* at) const {
      uint32_t value = 0;
      PQ_UNROLL
      for (uint32_t i = 0; i < 4; ++i) value |= uint32_t{load(at + i)} << i * 8;
      return big_endian ? swap_bytes(value) : value;
    }

    [[nodiscard]] PQ_INLINE double real(const uint8_t* at) const {
      const uint64_t first = word(at);
      const uint64_t second = word(at + 4);
      return std::bit_cast<double>(big_endian ? first << 32 | second : second << 32 | first);
    }

    PQ_INLINE uint32_t number() {
      const uint8_t* at = take(4);
      return failed ? 0 : word(at);
    }

    /// The geometry's type, or 0. ISO adds thousands for z and m, and PostGIS sets high bits.
    PQ_INLINE uint32_t header() {
      const uint8_t* order = take(1);
      if (failed || load(order) > 1) return 0;
      big_endian = load(order) == 0;
      const uint32_t code = number();
      const bool has_srid = (code >> 29 & 1) != 0;
      if (has_srid) number();
      const uint32_t thousands = (code & low_bits(29)) / 1000;
      point_size = 8 * (2 + count_bits(thousands | code >> 30));
      return thousands > 3 ? 0 : (code & low_bits(29)) % 1000;
    }
  };

  struct Line {
    uint32_t flags = 0;
    /// On the sphere: the sum of the edges' steps to the east, and of each times its latitudes.
    double turn = 0;
    double northward_turn = 0;
  };

  [[nodiscard]] PQ_INLINE uint32_t latitude_flags(double y) const {
    return (y >= box.min_y ? kFromMinY : 0) | (y <= box.max_y ? kUpToMaxY : 0);
  }

  [[nodiscard]] PQ_INLINE uint32_t vertex_flags(Point point) const {
    const uint32_t in_x =
        spherical ? (box.meets_in_x(point.x, point.x) ? kInX : 0U)
                  : (point.x >= box.min_x ? kFromMinX : 0) | (point.x <= box.max_x ? kUpToMaxX : 0);
    return in_x | latitude_flags(point.y);
  }

  /// The highest or lowest latitude of the arc, if that lies between its ends; else one end's.
  static PQ_OUTLINE double extreme_latitude(double from, double to, double step) {
    constexpr double kRadians = 3.14159265358979323846 / 180;
    const double a = from * kRadians;
    const double b = to * kRadians;
    const double half = sin(step * kRadians / 2);
    // How steeply it leaves each end to the north, in a form that short arcs don't cancel.
    const double leaves_a = sin(b - a) + 2 * half * half * sin(a) * cos(b);
    const double leaves_b = sin(a - b) + 2 * half * half * sin(b) * cos(a);
    if (!(leaves_a * leaves_b > 0)) return from;
    const double east = cos(b) * sin(step * kRadians);
    return copysign(atan2(hypot(sin(a) * east, leaves_a), fabs(cos(a) * east)), leaves_a) /
           kRadians;
  }

  PQ_INLINE void add_arc(Point from, Point to, Line& line) const {
    double step = to.x - from.x;
    if (fabs(step) > 180) step -= copysign(360.0, step);
    const bool eastward = step > 0 || (step == 0 && from.x > to.x);
    if (eastward ? box.meets_in_x(from.x, to.x) : box.meets_in_x(to.x, from.x)) line.flags |= kInX;
    line.turn += step;
    line.northward_turn += step * (from.y + to.y);
    // An arc strays from its ends' latitudes by less than its width.
    const double gap = max_of(box.min_y - max_of(from.y, to.y), min_of(from.y, to.y) - box.max_y);
    if (gap > 0 && gap <= fabs(step))
      line.flags |= latitude_flags(extreme_latitude(from.y, to.y, step));
  }

  template <bool kWarp>
  PQ_INLINE Line points(Cursor& at, uint32_t count) const {
    const uint8_t* first = at.take(uint64_t{count} * at.point_size);
    Line line;
    if (at.failed) return line;
    const auto point = [&](uint64_t index) {
      const uint8_t* bytes = first + index * at.point_size;
      return Point{at.real(bytes), at.real(bytes + 8)};
    };
    const auto add = [&](uint64_t index) {
      const Point own = point(index);
      line.flags |= vertex_flags(own);
      if (spherical && index != 0) add_arc(point(index - 1), own, line);
    };
    if constexpr (kWarp && kOnGpu) {
      lanes::spread(uint64_t{count}, add);
      line.flags = lanes::reduce([&](uint32_t) { return line.flags; },
                                 [](uint32_t a, uint32_t b) { return a | b; });
      if (spherical)
        line = {line.flags, lanes::joined_sum(line.turn), lanes::joined_sum(line.northward_turn)};
    } else {
      for (uint32_t index = 0; index < count; ++index) add(index);
    }
    return line;
  }

  /// A ring that goes round the sphere's axis has the nearer pole inside, unless a hole does too.
  template <bool kWarp>
  PQ_INLINE uint32_t rings(Cursor& at) const {
    uint32_t flags = 0;
    double pole = 0;
    for (uint32_t left = at.number(); left != 0 && !at.failed; --left) {
      const Line ring = points<kWarp>(at, at.number());
      flags |= ring.flags;
      if (fabs(ring.turn) > 180)
        pole = pole != 0 ? 0 : copysign(90.0, ring.turn * ring.northward_turn);
    }
    return pole == 0 ? flags : flags | latitude_flags(pole);
  }
};

struct TestBoxes {
  static constexpr const char* kName = "filter by bounding box";
  /// A lane takes a geometry of up to this size, and the warp a larger one.
  static constexpr uint64_t kMostForLane = 512;
  struct Shared {};

  Operand geometries;
  WkbBoxTest test;
  uint32_t* bits;
  /// Gets the flags of all faults.
  uint64_t* faults;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    const uint64_t first = uint64_t{item} * lanes::kCount;
    const auto geometry = [&](uint32_t lane) {
      return first + lane < geometries.length ? geometries.bytes(first + lane) : BytesKey{};
    };
    const auto is_large = [&](uint32_t lane) { return geometry(lane).size > kMostForLane; };
    auto flags = lanes::per_lane(
        [&](uint32_t lane) { return is_large(lane) ? 0 : test.scan<false>(geometry(lane)); });
    for (uint32_t rest = lanes::ballot(is_large); rest != 0; rest &= rest - 1) {
      const uint32_t found = test.scan<true>(geometry(lowest_bit(rest)));
      lanes::each([&](uint32_t lane) {
        if (lane == lowest_bit(rest)) flags[lane] = found;
      });
    }
    write_word(bits, item, geometries.length, [&](uint64_t row) {
      const uint32_t own = flags[static_cast<uint32_t>(row - first)];
      if ((own & WkbBoxTest::kFaults) != 0) atomic_or(faults, uint64_t{own});
      return test.is_met(own);
    });
  }
};

}  // namespace parquetry
