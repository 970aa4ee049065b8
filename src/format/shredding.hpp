// A Variant column's fields: `metadata`, and a `value` and a `typed_value` at each level.
#pragma once

#include <span>

#include "format/field.hpp"
#include "format/variant.hpp"

namespace parquetry {

inline constexpr std::string_view kVariantExtension = "arrow.parquet.variant";

/// The children of a Variant, of a shredded field or of a shredded array's item. Null if absent.
struct VariantParts {
  explicit VariantParts(const Field& group);

  const Field* metadata = nullptr;
  const Field* value = nullptr;
  const Field* typed = nullptr;

  /// Whether the group has what a Variant column needs.
  [[nodiscard]] bool are_whole() const {
    return metadata != nullptr && (value != nullptr || typed != nullptr);
  }
};

inline bool is_variant(const Field& field) {
  return field.layout() == Layout::kStruct && field.value_of(kExtensionName) == kVariantExtension;
}

/// Throws if the format doesn't allow these fields for a Variant. `path` is the column's.
void check_variant(const Field& column, const std::string& path);

/// The Variant's types of fixed width, but for decimals, each with Arrow's.
std::span<const std::pair<variant::Type, DataType>> plain_variant_types();

/// What a `typed_value` without children holds: kTrue for booleans, and kUnknown if the format
/// doesn't allow its type.
variant::Type shredded_type(const Field& leaf);

}  // namespace parquetry
