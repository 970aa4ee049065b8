// A Parquet column's physical and logical type to its Arrow type.
#pragma once

#include "format/field.hpp"
#include "format/schema_tree.hpp"
#include "format/time_rules.hpp"

namespace parquetry {

/// Sets the field's type and leaf, and adds the metadata of an extension type. Throws
/// errors that don't name the column.
void set_leaf_type(Field& field, const SchemaNode& column, const TimeRules& times);

/// Gives an INT96 leaf another unit, which must then hold each value with all its digits.
void decode_int96_exactly(Field& leaf, TimeUnit unit);

inline void set_extension(Field& field, std::string_view name, std::string metadata = "") {
  field.metadata.emplace_back(kExtensionName, name);
  field.metadata.emplace_back(kExtensionMetadata, std::move(metadata));
}

/// Tells whether the leaf was of strings.
inline bool make_binary(Field& leaf) {
  if (!is_text(leaf)) return false;
  leaf.type.id = TypeId::kBinary;
  std::erase_if(leaf.metadata, is_extension);
  return true;
}

}  // namespace parquetry
