// A comparison of two columns.
#pragma once

#include <memory>

#include "filter/predicate.hpp"

namespace parquetry {

/// Neither has children. Throws std::invalid_argument, which names only the right one.
std::shared_ptr<const Predicate> compare_columns(const Field& left, Comparison comparison,
                                                 const Field& right);

}  // namespace parquetry
