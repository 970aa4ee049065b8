#include "plan/variant_fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "base/text.hpp"
#include "format/leaf_type.hpp"
#include "format/shredding.hpp"
#include "format/type_names.hpp"

namespace parquetry {
namespace {

[[noreturn]] void refuse(const VariantField& field, std::string_view cause) {
  throw std::invalid_argument(fmt::format("variant field '{}': {}", printable(field.name), cause));
}

bool is_exact(const DataType& type) { return is_integer(type.id) || type.id == TypeId::kDecimal; }

bool can_extract(const DataType& type) {
  if (type.id == TypeId::kFixedBinary) return type.byte_width == 16;
  if (type.id == TypeId::kDecimal) {
    return type.byte_width <= 16 && type.scale >= 0 && type.scale <= type.precision;
  }
  return type.id >= TypeId::kBool && type.id <= TypeId::kString && type.id != TypeId::kFloat16 &&
         type.id != TypeId::kDuration;
}

/// Whether the two differ at most in a zone's name or the width of offsets.
bool decodes_as(DataType stored, const DataType& wanted) {
  stored.large = wanted.large;
  if (!stored.zone.empty() && !wanted.zone.empty()) stored.zone = wanted.zone;
  return stored == wanted;
}

/// Casts between floats and exact numbers may round.
bool keeps_order(const DataType& stored, const DataType& wanted) {
  if (is_exact(stored)) return is_exact(wanted);
  if (is_float(stored.id)) return is_float(wanted.id);
  return stored.id == wanted.id && stored.zone.empty() == wanted.zone.empty();
}

/// The group that holds a step's values, if they are shredded.
const Field* shredded_child(const Field* typed, const PathStep& step) {
  if (typed == nullptr || typed->type.id != (step.name ? TypeId::kStruct : TypeId::kList)) {
    return nullptr;
  }
  if (!step.name) return typed->children.data();
  const auto child = std::ranges::find(typed->children, *step.name, &Field::name);
  return child != typed->children.end() ? &*child : nullptr;
}

/// A leaf without the structs around it: it is null wherever one of them is.
Field alone(const Field& leaf) {
  Field own = leaf;
  own.name.clear();
  own.nullable = true;
  own.index_type = TypeId::kNull;
  own.ordered = false;
  return own;
}

}  // namespace

Field result_field(const VariantField& field, std::span<const Field* const> column) {
  if (field.name.empty()) refuse(field, "it needs a name");
  // Some writers leave out the annotation, so the fields decide.
  if (column.empty() || !VariantParts(*column.back()).are_whole()) {
    refuse(field,
           fmt::format("'{}' is no Variant outside lists and maps", printable(field.column)));
  }
  Field result{.name = field.name, .nullable = true};
  const bool is_uuid = field.type == "uuid";
  std::optional<DataType> type = parse_format_string(is_uuid ? "w:16" : field.type);
  if (!type) type = parse_type_name(field.type);
  if (!type || !can_extract(*type)) {
    refuse(field,
           fmt::format("its type must be bool, an integer, float32, float64, a decimal of up "
                       "to 38 digits, date32, a time, a timestamp, string, binary or uuid, "
                       "and not '{}'",
                       type ? type_name(*type) : printable(field.type)));
  }
  result.set_type(*std::move(type));
  if (is_uuid) set_extension(result, "arrow.uuid");
  return result;
}

Extraction LeafChooser::add(const VariantField& wanted, const Field& result,
                            std::span<const Field* const> column) {
  Extraction found{.name = wanted.name, .column = wanted.column};
  std::vector<PathStep> path;
  try {
    path = parse_variant_path(wanted.path);
  } catch (const std::invalid_argument& error) {
    refuse(wanted, error.what());
  }
  if (column.empty() || column.back()->layout() == Layout::kNull) return found;
  check_variant(*column.back(), wanted.column);
  const VariantParts top(*column.back());

  VariantParts parts = top;
  std::vector<const Field*> lists;
  auto step = path.begin();
  for (; step != path.end(); ++step) {
    const Field* child = shredded_child(parts.typed, *step);
    if (child == nullptr) break;
    if (!step->name) {
      lists.push_back(parts.typed);
      found.items.push_back(step->index);
    }
    parts = VariantParts(*child);
  }
  found.rest.assign(step, path.end());

  if (parts.value != nullptr && !empty_values_.contains(parts.value->column)) {
    found.value = add_leaf(alone(*parts.value), lists);
    if (std::ranges::any_of(found.rest, [](const PathStep& own) { return own.name.has_value(); })) {
      Field metadata = alone(*top.metadata);
      // Most rows have the same names.
      metadata.index_type = TypeId::kInt32;
      found.metadata = add_leaf(std::move(metadata), {});
    }
  }
  if (!found.rest.empty() || parts.typed == nullptr || !parts.typed->children.empty()) return found;
  Field typed = alone(*parts.typed);
  found.keeps_order =
      lists.empty() && typed.definition != 0 && keeps_order(typed.type, result.type);
  found.is_direct = lists.empty() && !found.value && decodes_as(typed.type, result.type);
  if (found.is_direct) {
    typed.name = result.name;
    typed.type = result.type;
    found.typed = stored_.size();
    stored_.push_back(std::move(typed));
  } else {
    found.typed = add_leaf(std::move(typed), lists);
  }
  return found;
}

size_t LeafChooser::add_leaf(Field leaf, std::span<const Field* const> lists) {
  const auto [known, is_new] = places_.try_emplace(leaf.column, stored_.size());
  if (!is_new) return known->second;
  for (auto list = lists.rbegin(); list != lists.rend(); ++list) {
    Field outer{.type = {TypeId::kList}, .nullable = true, .definition = (*list)->definition};
    outer.children.push_back(std::move(leaf));
    leaf = std::move(outer);
  }
  stored_.push_back(std::move(leaf));
  return known->second;
}

void erase_field_names(std::vector<std::string>& names, std::span<const VariantField> fields) {
  std::set<std::string_view> own;
  for (const VariantField& field : fields) own.insert(field.name);
  std::erase_if(names, [&](const std::string& name) { return own.contains(name); });
}

void insert_result(HostVector<Field>& columns, Field result, std::span<const std::string> names) {
  const std::span<const std::string> earlier(names.begin(), std::ranges::find(names, result.name));
  const auto comes_later = [&](const Field& column) {
    return std::ranges::none_of(earlier, [&](const std::string& name) {
      return name.starts_with(column.name) &&
             (name.size() == column.name.size() || name[column.name.size()] == '.');
    });
  };
  // Columns are in the order of their names, with those that have none last.
  const auto place = earlier.size() == names.size()
                         ? columns.end()
                         : std::ranges::partition_point(columns, std::not_fn(comes_later));
  columns.insert(place, std::move(result));
}

}  // namespace parquetry
