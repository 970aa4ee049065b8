// What happens to Variants between decoding and assembly.
#pragma once

#include "exec/variant/reporter.hpp"
#include "plan/variant_fields.hpp"

namespace parquetry::variant {

/// Checks the shredded Variants at any depth of the arrays, which have the types of `stored`. Where
/// `wanted` has one unshredded, its array is replaced.
void finish_columns(Device& device, std::span<const Field> stored, std::span<const Field> wanted,
                    std::span<Array> arrays, const RowPlace& place_of);

/// A field's column, from the arrays of all stored fields. Work may still be queued on return.
Array extract(Device& device, const Extraction& extraction, const Field& result,
              std::span<const Field> stored, std::span<const Array> arrays, int64_t rows,
              const RowPlace& place_of);

}  // namespace parquetry::variant
