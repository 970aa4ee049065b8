#include "format/schema_tree.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "base/host_memory.hpp"
#include "format/thrift.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

constexpr Annotation integer(uint8_t bits, bool is_signed) {
  return {.kind = Logical::kInteger, .is_signed = is_signed, .bits = bits};
}

/// By the values of ConvertedType.
constexpr Annotation kConvertedTypes[] = {
    {Logical::kString},
    {Logical::kMap},
    {Logical::kMap},
    {Logical::kList},
    {Logical::kEnum},
    {Logical::kDecimal},
    {Logical::kDate},
    {Logical::kTime, TimeUnit::kMillisecond, true},
    {Logical::kTime, TimeUnit::kMicrosecond, true},
    {Logical::kTimestamp, TimeUnit::kMillisecond, true},
    {Logical::kTimestamp, TimeUnit::kMicrosecond, true},
    integer(8, false),
    integer(16, false),
    integer(32, false),
    integer(64, false),
    integer(8, true),
    integer(16, true),
    integer(32, true),
    integer(64, true),
    {Logical::kJson},
    {Logical::kBson},
    {Logical::kInterval},
};

/// Outside the format: early versions of Arrow marked columns of nulls with it.
constexpr int32_t kConvertedNull = 24;

Annotation from_converted_type(int32_t type) {
  if (type == kConvertedNull) return {Logical::kNull};
  const bool known = type >= 0 && type < std::ssize(kConvertedTypes);
  return known ? kConvertedTypes[type] : Annotation{Logical::kUnknown};
}

/// Reads a union of empty structs, and gives its member's id.
uint32_t read_choice(ThriftReader& reader) {
  ThriftField field;
  while (reader.next(field)) reader.skip(field.type);
  return field.id;
}

void read_parameter(ThriftReader& reader, const ThriftField& field, Annotation& type) {
  const bool timed = type.kind == Logical::kTime || type.kind == Logical::kTimestamp;
  const bool geography = type.kind == Logical::kGeography;
  if (type.kind == Logical::kDecimal && field.tag() == tag(1, Wire::kI32)) {
    type.scale = reader.i32();
  } else if (type.kind == Logical::kDecimal && field.tag() == tag(2, Wire::kI32)) {
    type.precision = reader.i32();
  } else if (type.kind == Logical::kInteger && field.tag() == tag(1, Wire::kByte)) {
    type.bits = static_cast<uint8_t>(reader.byte());
  } else if (type.kind == Logical::kInteger && field.id == 2 && field.is_bool()) {
    type.is_signed = field.type == Wire::kTrue;
  } else if (timed && field.id == 1 && field.is_bool()) {
    type.utc = field.type == Wire::kTrue;
  } else if (timed && field.tag() == tag(2, Wire::kStruct)) {
    const uint32_t unit = read_choice(reader);
    // The union's ids are TimeUnit's values, and it has no seconds.
    type.unit = unit <= 3 ? static_cast<TimeUnit>(unit) : TimeUnit::kSecond;
  } else if ((geography || type.kind == Logical::kGeometry) &&
             field.tag() == tag(1, Wire::kBinary)) {
    type.crs = reader.text();
  } else if (geography && field.tag() == tag(2, Wire::kI32)) {
    type.edges = to_enum<Edges>(reader.i32());
  } else {
    reader.skip(field.type);
  }
}

Annotation read_logical_type(ThriftReader& reader) {
  Annotation type{Logical::kUnknown};
  for (ThriftField member; reader.next(member);) {
    if (member.type != Wire::kStruct || member.id == 0 ||
        member.id > static_cast<uint32_t>(Logical::kGeography)) {
      reader.skip(member.type);
      continue;
    }
    type = {static_cast<Logical>(member.id), TimeUnit::kSecond};
    for (ThriftField field; reader.next(field);) read_parameter(reader, field, type);
  }
  const bool timed = type.kind == Logical::kTime || type.kind == Logical::kTimestamp;
  return timed && type.unit == TimeUnit::kSecond ? Annotation{Logical::kUnknown} : type;
}

bool fits(const Annotation& type, PhysicalType physical, int32_t type_length) {
  using enum PhysicalType;
  const int32_t length = physical == kFixedLenByteArray ? type_length : 0;
  switch (type.kind) {
    case Logical::kString:
      // The format doesn't allow a fixed length, but fastparquet writes it.
      return physical == kByteArray || physical == kFixedLenByteArray;
    case Logical::kJson:
    case Logical::kEnum:
    case Logical::kBson:
    case Logical::kGeometry:
    case Logical::kGeography:
      return physical == kByteArray;
    case Logical::kInteger:
      return type.bits >= 8 && type.bits <= 64 && std::has_single_bit(type.bits) &&
             physical == (type.bits == 64 ? kInt64 : kInt32);
    case Logical::kDecimal:
      return physical == kInt32 || physical == kInt64 || physical == kByteArray ||
             physical == kFixedLenByteArray;
    case Logical::kDate:
      return physical == kInt32;
    case Logical::kTime:
      return physical == (type.unit == TimeUnit::kMillisecond ? kInt32 : kInt64);
    case Logical::kTimestamp:
      return physical == kInt64 || length == 12;
    case Logical::kInterval:
      return length == 12;
    case Logical::kUuid:
      return length == 16;
    case Logical::kFloat16:
      return length == 2;
    case Logical::kMap:
    case Logical::kList:
    case Logical::kVariant:
      return false;
    default:
      return true;
  }
}

/// The logical type, else the converted one, else none: the first that fits.
Annotation choose_annotation(const SchemaNode& node, const Annotation& converted) {
  const auto misfit = [&](const Annotation& type) {
    return node.physical && !fits(type, *node.physical, node.type_length);
  };
  const bool has_logical = node.annotation.kind != Logical::kNone;
  if (has_logical && !misfit(node.annotation)) return node.annotation;
  // Only the logical type gives the wide timestamps.
  const bool wide = converted.kind == Logical::kTimestamp && node.physical != PhysicalType::kInt64;
  if (misfit(converted) || wide) return {.replaces_misfit = true};
  Annotation chosen = converted;
  chosen.replaces_misfit = has_logical;
  return chosen;
}

void read_node(ThriftReader& reader, SchemaNode& node) {
  Annotation converted;
  int32_t scale = 0;
  int32_t precision = 0;
  bool named = false;
  for (ThriftField field; reader.next(field);) {
    switch (field.tag()) {
      case tag(1, Wire::kI32):
        node.physical = to_enum<PhysicalType>(reader.i32());
        break;
      case tag(2, Wire::kI32):
        node.type_length = reader.i32();
        break;
      case tag(3, Wire::kI32):
        node.repetition = to_enum<Repetition>(reader.i32());
        break;
      case tag(4, Wire::kBinary):
        node.name = reader.text();
        named = true;
        break;
      case tag(5, Wire::kI32):
        node.children = static_cast<uint32_t>(reader.i32());
        break;
      case tag(6, Wire::kI32):
        converted = from_converted_type(reader.i32());
        break;
      case tag(7, Wire::kI32):
        scale = reader.i32();
        break;
      case tag(8, Wire::kI32):
        precision = reader.i32();
        break;
      case tag(9, Wire::kI32):
        node.field_id = reader.i32();
        break;
      case tag(10, Wire::kStruct):
        node.annotation = read_logical_type(reader);
        break;
      default:
        reader.skip(field.type);
    }
  }
  if (!named) reader.fail();
  if (node.children != 0) node.physical.reset();
  converted.scale = scale;
  converted.precision = precision;
  node.annotation = choose_annotation(node, converted);
}

/// Links the node at `index` and its descendants, and gives the node after them.
uint32_t link(SchemaTree& tree, uint32_t index, uint32_t depth) {
  if (depth > kMaxSchemaDepth) {
    throw LimitError(fmt::format("the schema is nested more than {} groups deep", kMaxSchemaDepth));
  }
  SchemaNode& node = tree.nodes[index];
  node.first_column = static_cast<uint32_t>(tree.columns.size());
  if (node.physical && index != 0) tree.columns.push_back(index);
  node.end = index + 1;
  for (uint32_t i = 0; i < node.children; ++i) {
    if (node.end == tree.nodes.size()) {
      throw CorruptFileError("the schema has fewer elements than its groups ask for");
    }
    SchemaNode& child = tree.nodes[node.end];
    child.parent = index;
    child.definition_level = node.definition_level + (child.repetition != Repetition::kRequired);
    child.repetition_level = node.repetition_level + (child.repetition == Repetition::kRepeated);
    node.end = link(tree, node.end, depth + 1);
  }
  node.columns = static_cast<uint32_t>(tree.columns.size()) - node.first_column;
  return node.end;
}

}  // namespace

std::string SchemaTree::path(uint32_t node) const {
  std::vector<std::string_view> names;
  for (; node != 0; node = nodes[node].parent) names.push_back(nodes[node].name);
  return fmt::to_string(fmt::join(names.rbegin(), names.rend(), "."));
}

void refuse_vectors(const SchemaTree& tree, uint32_t node) {
  for (; node != 0; node = tree.nodes[node].parent) {
    if (tree.nodes[node].repetition != Repetition::kVector) continue;
    throw UnsupportedError("parquetry doesn't read the repetition VECTOR",
                           {.column = tree.path(node)});
  }
}

SchemaTree read_schema_tree(ThriftReader& reader) {
  SchemaTree tree;
  const uint32_t count = reader.list(Wire::kStruct);
  if (count > kMaxSchemaElements + 1) {
    throw LimitError(fmt::format("the schema has {} columns and groups, and the limit is {}",
                                 count - 1, kMaxSchemaElements));
  }
  tree.nodes.reserve(min_of(count, kMaxReservedItems));
  for (uint32_t i = 0; i < count && !reader.failed(); ++i) {
    read_node(reader, tree.nodes.emplace_back());
  }
  if (count == 0) reader.fail();
  if (reader.failed()) return {};
  // What the later layers and an export keep for an element, in small pieces.
  constexpr size_t kHeapPerElement = 1024;
  expect_heap_growth(kHeapPerElement * count);
  tree.columns.reserve(count);
  if (link(tree, 0, 0) != count) {
    throw CorruptFileError("the schema has more elements than its groups ask for");
  }
  return tree;
}

}  // namespace parquetry
