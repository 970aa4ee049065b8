// A box in a geospatial column's coordinates.
#pragma once

#include "base/lanes/portable.hpp"

namespace parquetry {

/// Its edges are part of it.
struct BoundingBox {
  double min_x = 0;
  double min_y = 0;
  double max_x = 0;
  double max_y = 0;

  /// It crosses the antimeridian: it has all x from min_x up, and all from max_x down.
  [[nodiscard]] PQ_INLINE bool wraps() const { return min_x > max_x; }

  /// Whether it shares an x with a range, which may wrap too.
  [[nodiscard]] PQ_INLINE bool meets_in_x(double from, double to) const {
    const bool other_wraps = from > to;
    if (wraps() && other_wraps) return true;
    return wraps() || other_wraps ? from <= max_x || to >= min_x : from <= max_x && to >= min_x;
  }

  /// False if it has a NaN, or its y run backwards.
  [[nodiscard]] PQ_INLINE bool is_valid() const {
    return min_y <= max_y && (min_x <= max_x || wraps());
  }
};

}  // namespace parquetry
