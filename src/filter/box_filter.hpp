// `intersects`: whether a geometry's bounding box meets a given one.
#pragma once

#include "filter/predicate.hpp"

namespace parquetry {

/// Throws std::invalid_argument, or UnsupportedError for edges that are neither straight nor
/// spherical. Evaluating it waits for the device, and throws if a value is no WKB.
std::shared_ptr<const Predicate> intersects_box(const Field& column, const Condition& condition);

}  // namespace parquetry
