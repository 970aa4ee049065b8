#include "plan/wanted_schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "base/text.hpp"
#include "column/widening.hpp"
#include "format/arrow_schema.hpp"
#include "format/leaf_type.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

[[noreturn]] void refuse_field(const Field& field, std::string_view cause) {
  throw std::invalid_argument(
      fmt::format("the schema's field '{}' {}", printable(field.name), cause));
}

/// Negative if it has none.
int32_t field_id(const Field& field) {
  const std::string_view text = field.value_of(kFieldIdKey).value_or("-1");
  int32_t id = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id);
  if (error != std::errc{} || end != text.data() + text.size()) {
    refuse_field(field, fmt::format("has the field ID '{}'", printable(text)));
  }
  return id;
}

/// Keeps the wanted fields of a group, in the order of their ranks. Tells whether that changed any.
bool keep_chosen(HostVector<Field>& fields, std::span<const uint32_t> ranks, bool is_map_entry) {
  // Until Members labels a field, `member` is its node.
  const auto rank = [&](const Field& field) { return ranks[field.member]; };
  bool changed = std::erase_if(fields, [&](auto& field) { return rank(field) == kUnwanted; }) != 0;
  if (!is_map_entry && !std::ranges::is_sorted(fields, {}, rank)) {
    std::ranges::stable_sort(fields, {}, rank);
    changed = true;
  }
  for (Field& field : fields) {
    const bool is_map = field.type.id == TypeId::kMap;
    if (!keep_chosen(is_map ? field.children[0].children : field.children, ranks, is_map)) continue;
    changed = true;
    // An extension type fixes its storage's.
    std::erase_if(field.metadata, is_extension);
    if (is_map && field.children[0].children.size() != 2) field.type.id = TypeId::kList;
  }
  return changed;
}

/// Whether decoding can give `wanted` by itself, with the same values.
bool differs_only_in_form(const DataType& stored, const DataType& wanted) {
  if (stored.id == TypeId::kString && wanted.id == TypeId::kBinary) return true;
  if (stored.id == TypeId::kFixedList && wanted.id == TypeId::kList) return true;
  DataType same = stored;
  same.large = wanted.large;
  // Instants are the same in any zone.
  if (!stored.zone.empty() && !wanted.zone.empty()) same.zone = wanted.zone;
  return same == wanted;
}

bool widens_to(DataType stored, const DataType& wanted) {
  if (stored.layout() != Layout::kFixed || wanted.layout() != Layout::kFixed) return false;
  if (stored.id == TypeId::kDate32 && wanted.id == TypeId::kTimestamp) return wanted.zone.empty();
  if (is_signed(stored.id) && wanted.id == TypeId::kDecimal) {
    const int32_t digits = stored.width() == 8   ? 19
                           : stored.width() == 4 ? 10
                           : stored.width() == 2 ? 5
                                                 : 3;
    stored = DataType::decimal(digits, 0, stored.width());
  }
  if (!stored.zone.empty() && !wanted.zone.empty()) stored.zone = wanted.zone;
  return widen_fixed(stored, wanted) == wanted;
}

void check_dictionaries(std::span<const Field> fields) {
  for (const Field& field : fields) {
    if (field.is_dictionary() && field.layout() != Layout::kString) {
      refuse_field(field,
                   "is a dictionary, which only strings, binary values and partitions can be");
    }
    check_dictionaries(field.children);
  }
}

class TypeMatcher {
 public:
  explicit TypeMatcher(TypeRules rules) : rules_(rules) {}

  void match_members(const std::string& prefix, std::span<const Field> wanted,
                     std::span<Field> stored) const {
    auto next = stored.begin();
    for (const Field& field : wanted) {
      if (next != stored.end() && next->member == field.member) {
        match(prefix + field.name, field, *next++);
      } else if (!field.nullable) {
        throw UnsupportedError("the schema doesn't let it be null, and the file lacks it",
                               {.column = prefix + field.name});
      }
    }
  }

 private:
  void match(const std::string& path, const Field& wanted, Field& stored) const {
    if (stored.type.id == TypeId::kNull && wanted.nullable) return;
    if (stored.leaf.physical == PhysicalType::kInt96 && stored.type.id == TypeId::kTimestamp &&
        wanted.type.id == TypeId::kTimestamp) {
      // INT96 has no unit of its own, and doesn't say whether it is an instant.
      if (!rules_.keeps_int96_unit) decode_int96_exactly(stored, wanted.type.unit);
      stored.type.zone = wanted.type.zone;
    }
    if (rules_.is_table && stored.type.id == TypeId::kTimestamp)
      stored.type.zone = wanted.type.zone;
    if (rules_.is_table && stored.type.id == TypeId::kBinary && is_text(wanted))
      stored.type.id = TypeId::kString;
    const bool as_decoded = differs_only_in_form(stored.type, wanted.type);
    if (!as_decoded && !widens_to(stored.type, wanted.type)) {
      throw UnsupportedError(
          fmt::format("it is {} in the file, which has no exact widening to the schema's {}",
                      type_name(stored.type), type_name(wanted.type)),
          {.column = path});
    }
    if (as_decoded) {
      stored.type = wanted.type;
      stored.metadata = wanted.metadata;
    }
    stored.index_type = wanted.index_type;
    // The decoder refuses a null in such a field.
    stored.nullable &= wanted.nullable;
    if (wanted.type.id == TypeId::kStruct) {
      match_members(path + '.', wanted.children, stored.children);
    } else if (!wanted.children.empty()) {
      match(path, wanted.children[0], stored.children[0]);
    }
  }

  TypeRules rules_;
};

}  // namespace

WantedSchema::WantedSchema(Schema schema) : schema_(std::move(schema)) {
  tree_.nodes.emplace_back();
  for (Field& field : schema_.fields) add_field(field, 0);
  close_node(0);
}

uint32_t WantedSchema::open_node(std::string_view name, uint32_t parent, Logical kind,
                                 Repetition repetition) {
  ++tree_.nodes[parent].children;
  tree_.nodes.push_back({.name = name,
                         .annotation = {kind},
                         .repetition = repetition,
                         .parent = parent,
                         .first_column = static_cast<uint32_t>(tree_.columns.size())});
  return static_cast<uint32_t>(tree_.nodes.size() - 1);
}

void WantedSchema::close_node(uint32_t index) {
  SchemaNode& node = tree_.nodes[index];
  node.end = static_cast<uint32_t>(tree_.nodes.size());
  node.columns = static_cast<uint32_t>(tree_.columns.size()) - node.first_column;
}

void WantedSchema::add_field(Field& field, uint32_t parent) {
  const bool is_map = field.type.id == TypeId::kMap;
  const bool is_struct = field.type.id == TypeId::kStruct;
  if (is_struct && field.children.empty()) refuse_field(field, "is a struct without fields");
  const bool is_collection = !is_struct && !field.children.empty();
  const Logical kind = is_map ? Logical::kMap : is_collection ? Logical::kList : Logical::kNone;
  const uint32_t index = field.member = open_node(field.name, parent, kind, Repetition::kOptional);
  tree_.nodes[index].field_id = field_id(field);
  std::erase_if(field.metadata, [&](const auto& pair) {
    if (pair.first == kStoredNameKey) stored_names_[index].push_back(pair.second);
    return pair.first == kStoredNameKey;
  });
  if (field.children.empty()) {
    tree_.nodes[index].physical = PhysicalType{};
    field.column = static_cast<uint32_t>(tree_.columns.size());
    tree_.columns.push_back(index);
  }
  const uint32_t group = is_collection ? open_node(is_map ? "key_value" : "list", index,
                                                   Logical::kNone, Repetition::kRepeated)
                                       : index;
  for (Field& child : is_map ? field.children[0].children : field.children) add_field(child, group);
  close_node(group);
  close_node(index);
}

Schema WantedSchema::chosen(std::span<const uint32_t> ranks) const {
  Schema schema = schema_;
  keep_chosen(schema.fields, ranks, false);
  return schema;
}

void decode_as_wanted(std::span<const Field> wanted, std::span<Field> stored, TypeRules rules) {
  check_dictionaries(wanted);
  TypeMatcher(rules).match_members("", wanted, stored);
}

}  // namespace parquetry
