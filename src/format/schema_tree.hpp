// The Parquet schema, as the footer lists it: a tree in depth-first order.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/host_vector.hpp"
#include "format/format.hpp"
#include "format/limits.hpp"
#include "parquetry/time_unit.hpp"

namespace parquetry {

class ThriftReader;

/// kVector is only proposed.
enum class Repetition : uint8_t { kRequired = 0, kOptional = 1, kRepeated = 2, kVector = 3 };

/// The format's EdgeInterpolationAlgorithm. A file may hold other values.
enum class Edges : uint8_t { kSpherical, kVincenty, kThomas, kAndoyer, kKarney };

/// The members of the format's LogicalType union, by their ids. A file may hold others.
enum class Logical : uint8_t {
  kNone = 0,
  kString = 1,
  kMap = 2,
  kList = 3,
  kEnum = 4,
  kDecimal = 5,
  kDate = 6,
  kTime = 7,
  kTimestamp = 8,
  kInterval = 9,
  kInteger = 10,
  kNull = 11,
  kJson = 12,
  kBson = 13,
  kUuid = 14,
  kFloat16 = 15,
  kVariant = 16,
  kGeometry = 17,
  kGeography = 18,
  kUnknown = 255,
};

/// A logical type, or the one that a converted type stands for.
struct Annotation {
  Logical kind = Logical::kNone;
  /// For times and timestamps.
  TimeUnit unit = TimeUnit::kMillisecond;
  bool utc = false;
  /// For integers.
  bool is_signed = false;
  uint8_t bits = 0;
  /// For decimals.
  int32_t precision = 0;
  int32_t scale = 0;
  /// The file has another, which doesn't fit the physical type. What order its statistics are in
  /// is then unknown.
  bool replaces_misfit = false;
  /// For geographies.
  Edges edges = Edges::kSpherical;
  /// For those and geometries; empty for the default. It points into the footer.
  std::string_view crs;

  bool operator==(const Annotation&) const = default;
};

/// Physical types and repetitions are as the file has them, valid or not.
struct SchemaNode {
  std::string_view name;
  /// A column's fits its physical type.
  Annotation annotation;
  /// Set for a column, and not for a group.
  std::optional<PhysicalType> physical;
  Repetition repetition = Repetition::kRequired;
  int32_t type_length = 0;
  /// Negative if there is none.
  int32_t field_id = -1;

  /// The first child is the next node, and each further one is at the `end` of the one before.
  uint32_t children = 0;
  uint32_t parent = 0;
  /// The node after this one's descendants.
  uint32_t end = 0;
  /// The columns at or under this node.
  uint32_t first_column = 0;
  uint32_t columns = 0;
  /// The highest levels down to this node, itself included.
  uint16_t definition_level = 0;
  uint16_t repetition_level = 0;
};

struct SchemaTree {
  /// The first is the root.
  HostVector<SchemaNode> nodes;
  /// Each column's node.
  std::vector<uint32_t> columns;

  /// The names from the top-level field down to `node`, joined by dots. Not yet printable.
  [[nodiscard]] std::string path(uint32_t node) const;
};

/// Throws UnsupportedError if the node or a group around it has the repetition VECTOR.
void refuse_vectors(const SchemaTree& tree, uint32_t node);

/// Reads a list of SchemaElement. Malformed Thrift only fails the reader; a list that is no tree
/// throws.
SchemaTree read_schema_tree(ThriftReader& reader);

}  // namespace parquetry
