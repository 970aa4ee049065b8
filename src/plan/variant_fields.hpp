// ReadOptions::variant_fields: the leaves that each path needs of one form of file.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>

#include "format/field.hpp"
#include "parquetry/options.hpp"
#include "plan/variant_path.hpp"

namespace parquetry {

/// Where one form keeps a path's values. With no leaves, all are null.
struct Extraction {
  /// The result's name, and the Variant's.
  std::string name;
  std::string column;
  /// Its leaves, by their places among the stored fields. Each is in a list for each of `items`.
  std::optional<size_t> metadata;
  std::optional<size_t> value;
  std::optional<size_t> typed;
  /// The indexes that the path takes in shredded arrays.
  std::vector<uint32_t> items;
  /// What is left of the path at `value`.
  std::vector<PathStep> rest;
  /// `typed` decodes to the result itself.
  bool is_direct = false;
  /// Each of the results that comes from `typed` compares as its value there does.
  bool keeps_order = false;
};

/// A nullable column of the field's name and type. `column` leads through structs to its Variant in
/// all files' common schema, or is empty. Throws std::invalid_argument.
Field result_field(const VariantField& field, std::span<const Field* const> column);

/// Adds leaves to the fields that are decoded from one form.
class LeafChooser {
 public:
  /// `empty_values` are columns that hold no value where the read goes.
  LeafChooser(HostVector<Field>& stored, std::set<uint32_t> empty_values)
      : stored_(stored), empty_values_(std::move(empty_values)) {}

  /// `column` leads to the whole Variant, or is empty if the form lacks it. Throws
  /// std::invalid_argument if the path is malformed.
  Extraction add(const VariantField& wanted, const Field& result,
                 std::span<const Field* const> column);

 private:
  size_t add_leaf(Field leaf, std::span<const Field* const> lists);

  HostVector<Field>& stored_;
  std::set<uint32_t> empty_values_;
  /// By column: the leaves that paths share.
  std::map<uint32_t, size_t> places_;
};

/// Takes the fields' names out of `names`, which leaves the stored columns'.
void erase_field_names(std::vector<std::string>& names, std::span<const VariantField> fields);

/// Adds a field's column where `names` has it, or else last.
void insert_result(HostVector<Field>& columns, Field result, std::span<const std::string> names);

}  // namespace parquetry
