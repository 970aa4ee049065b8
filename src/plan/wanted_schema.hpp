// ReadOptions::schema: the caller says which columns the table has, and their types.
#pragma once

#include <span>

#include "format/field.hpp"
#include "format/schema_tree.hpp"
#include "plan/members.hpp"

namespace parquetry {

/// In a field's metadata, once or more: the names that files have for it, in place of its own.
inline constexpr std::string_view kStoredNameKey = "parquetry:stored_name";

class WantedSchema {
 public:
  /// Throws std::invalid_argument for a field that no Parquet file could hold.
  explicit WantedSchema(Schema schema);
  WantedSchema(const WantedSchema&) = delete;
  WantedSchema& operator=(const WantedSchema&) = delete;

  /// As a file with this schema would have it, without types. Members matches files against it.
  [[nodiscard]] const SchemaTree& tree() const { return tree_; }

  /// By node, for the fields that have kStoredNameKey.
  [[nodiscard]] const StoredNames& stored_names() const { return stored_names_; }

  /// As to_arrow_schema() gives a file's fields for these ranks of its nodes.
  [[nodiscard]] Schema chosen(std::span<const uint32_t> ranks) const;

 private:
  uint32_t open_node(std::string_view name, uint32_t parent, Logical kind, Repetition repetition);
  void close_node(uint32_t index);
  void add_field(Field& field, uint32_t parent);

  Schema schema_;
  /// Its names point into `schema_`.
  SchemaTree tree_;
  StoredNames stored_names_;
};

struct TypeRules {
  /// The caller chose the unit of INT96.
  bool keeps_int96_unit = false;
  /// The schema is a table's, and so knows better than a file whether its bytes are text and its
  /// timestamps are instants.
  bool is_table = false;
};

/// Has a file's fields decoded as the wanted ones, as far as decoding can: Joiner widens the rest.
/// Both are labelled by Members. Throws UnsupportedError, which doesn't name the file, if some
/// value might not be reached exactly.
void decode_as_wanted(std::span<const Field> wanted, std::span<Field> stored, TypeRules rules);

}  // namespace parquetry
