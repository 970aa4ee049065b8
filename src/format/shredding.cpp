#include "format/shredding.hpp"

#include <unordered_set>

#include "parquetry/error.hpp"

namespace parquetry {
namespace {

using variant::Type;

void check_binary(const Field* field, const std::string& path) {
  if (field == nullptr || field->layout() == Layout::kString) return;
  throw CorruptFileError("in a Variant it must be binary", {.column = path + '.' + field->name});
}

void check_group(const Field& group, const std::string& path) {
  const VariantParts parts(group);
  if (parts.value == nullptr && parts.typed == nullptr) {
    throw CorruptFileError("in a Variant it must be a group with a value or a typed_value",
                           {.column = path});
  }
  check_binary(parts.value, path);
  if (parts.typed == nullptr) return;
  const Field& typed = *parts.typed;
  const std::string typed_path = path + '.' + typed.name;
  if (typed.type.id != TypeId::kStruct && typed.type.id != TypeId::kList &&
      shredded_type(typed) == Type::kUnknown) {
    throw UnsupportedError("a Variant can't be shredded as " + type_name(typed.type),
                           {.column = typed_path});
  }
  std::unordered_set<std::string_view> names;
  for (const Field& child : typed.children) {
    const std::string child_path = typed_path + '.' + child.name;
    if (!names.insert(child.name).second) {
      throw CorruptFileError("a Variant has two shredded fields of that name",
                             {.column = child_path});
    }
    check_group(child, child_path);
  }
}

Type decimal_type(const DataType& type) {
  if (type.precision <= decimal_digits(32)) return Type::kDecimal4;
  if (type.precision <= decimal_digits(64)) return Type::kDecimal8;
  return type.precision <= decimal_digits(128) ? Type::kDecimal16 : Type::kUnknown;
}

}  // namespace

VariantParts::VariantParts(const Field& group) {
  if (group.layout() != Layout::kStruct) return;
  for (const Field& child : group.children) {
    if (child.name == "metadata") metadata = &child;
    if (child.name == "value") value = &child;
    if (child.name == "typed_value") typed = &child;
  }
}

void check_variant(const Field& column, const std::string& path) {
  const Field* metadata = VariantParts(column).metadata;
  if (metadata == nullptr) throw CorruptFileError("a Variant must have metadata", {.column = path});
  check_binary(metadata, path);
  check_group(column, path);
}

std::span<const std::pair<Type, DataType>> plain_variant_types() {
  using enum TimeUnit;
  const auto timestamp = [](TimeUnit unit, const char* zone) {
    return DataType{.id = TypeId::kTimestamp, .unit = unit, .zone = zone};
  };
  static const std::pair<Type, DataType> types[] = {
      {Type::kInt8, {TypeId::kInt8}},
      {Type::kInt16, {TypeId::kInt16}},
      {Type::kInt32, {TypeId::kInt32}},
      {Type::kInt64, {TypeId::kInt64}},
      {Type::kFloat, {TypeId::kFloat32}},
      {Type::kDouble, {TypeId::kFloat64}},
      {Type::kDate, {TypeId::kDate32}},
      {Type::kTime, {.id = TypeId::kTime, .unit = kMicrosecond}},
      {Type::kTimestamp, timestamp(kMicrosecond, "UTC")},
      {Type::kTimestampNanos, timestamp(kNanosecond, "UTC")},
      {Type::kLocalTimestamp, timestamp(kMicrosecond, "")},
      {Type::kLocalTimestampNanos, timestamp(kNanosecond, "")},
      {Type::kUuid, {.id = TypeId::kFixedBinary, .byte_width = 16}}};
  return types;
}

Type shredded_type(const Field& leaf) {
  DataType type = leaf.type;
  if (type.id == TypeId::kBool) return Type::kTrue;
  if (type.id == TypeId::kDecimal) return decimal_type(type);
  if (type.layout() == Layout::kString) return is_text(leaf) ? Type::kString : Type::kBinary;
  if (type.id == TypeId::kFixedBinary && leaf.value_of(kExtensionName) != "arrow.uuid") {
    return Type::kUnknown;
  }
  if (!type.zone.empty()) type.zone = "UTC";
  for (const auto& [own, arrow] : plain_variant_types()) {
    if (arrow == type) return own;
  }
  return Type::kUnknown;
}

}  // namespace parquetry
