#include "format/arrow_schema.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/host_threads.hpp"
#include "base/text.hpp"
#include "format/leaf_type.hpp"
#include "format/list_forms.hpp"
#include "format/restore.hpp"
#include "format/shredding.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

constexpr std::string_view kWrittenSchemaKey = "ARROW:schema";
constexpr size_t kFieldsPerTask = 256;

struct Child {
  uint32_t node;
  /// Among all of its group's children.
  uint32_t place;
};

HostVector<Child> wanted_children(const SchemaTree& tree, std::span<const uint32_t> ranks,
                                  uint32_t group) {
  HostVector<Child> children;
  children.reserve(tree.nodes[group].children);
  uint32_t place = 0;
  for (uint32_t child = group + 1; child != tree.nodes[group].end;
       child = tree.nodes[child].end, ++place) {
    if (tree.nodes[child].columns != 0 && (ranks.empty() || ranks[child] != kUnwanted)) {
      children.push_back({child, place});
    }
  }
  // A map's key stays before its value.
  if (!ranks.empty() && !is_map_entry(tree, group)) {
    std::ranges::stable_sort(children, {}, [&](Child child) { return ranks[child.node]; });
  }
  return children;
}

void collect_columns(const SchemaTree& tree, std::span<const uint32_t> ranks, uint32_t group,
                     std::vector<uint32_t>& columns) {
  for (const Child child : wanted_children(tree, ranks, group)) {
    if (tree.nodes[child.node].physical) {
      columns.push_back(tree.nodes[child.node].first_column);
    } else {
      collect_columns(tree, ranks, child.node, columns);
    }
  }
}

bool has_spark_variants(const Footer& footer) {
  const std::string_view schema = footer.value_of(kSparkSchemaKey).value_or("");
  return schema.find(R"(:"variant")") != schema.npos;
}

/// Each function that fills a Field is given the Arrow field that it was written from, if that is
/// known, and tells whether the result has that field's type.
class FieldBuilder {
 public:
  FieldBuilder(const Footer& footer, std::span<const uint32_t> ranks, const TimeRules& times)
      : tree_(footer.schema),
        ranks_(ranks),
        times_(times),
        spark_variants_(has_spark_variants(footer)) {}

  /// A member of a group. One that is repeated is a list, though nothing says so.
  bool fill_member(Field& field, uint32_t index, const WrittenField& written) const {
    if (node(index).repetition != Repetition::kRepeated) return fill_value(field, index, written);
    start(field, index);
    --field.definition;
    const bool same_type =
        fill_list(field, TypeId::kList, written, [&](Field& item, const auto& source) {
          return fill_value(item, index, source, !node(index).physical);
        });
    return finish(field, written, same_type);
  }

 private:
  [[nodiscard]] const SchemaNode& node(uint32_t index) const { return tree_.nodes[index]; }

  template <class Error>
  [[noreturn]] void refuse(uint32_t index, std::string_view cause) const {
    throw Error(std::string(cause), {.column = tree_.path(index)});
  }

  void start(Field& field, uint32_t index, bool with_id = true) const {
    const SchemaNode& source = node(index);
    if (source.repetition > Repetition::kRepeated) {
      refuse_vectors(tree_, index);
      refuse<CorruptFileError>(index, "it is neither required, optional nor repeated");
    }
    if (source.definition_level > kMaxDefinitionLevel ||
        source.repetition_level > kMaxRepetitionLevel) {
      refuse<LimitError>(index, fmt::format("it is nested too deep: the limits are {} lists and {} "
                                            "definition levels",
                                            kMaxRepetitionLevel, kMaxDefinitionLevel));
    }
    field.name = source.name;
    field.nullable = source.repetition == Repetition::kOptional;
    field.definition = static_cast<uint8_t>(source.definition_level);
    if (with_id && source.field_id >= 0) {
      field.metadata.emplace_back(kFieldIdKey, std::to_string(source.field_id));
    }
  }

  static bool finish(Field& field, const WrittenField& written, bool same_type) {
    if (written.field) restore_metadata(field, written, same_type);
    return same_type;
  }

  /// What a node holds each time it occurs.
  bool fill_value(Field& field, uint32_t index, const WrittenField& written,
                  bool with_id = true) const {
    start(field, index, with_id);
    const bool same_type = node(index).physical         ? fill_leaf(field, index, written)
                           : is_collection(node(index)) ? fill_collection(field, index, written)
                                                        : fill_struct(field, index, written);
    finish(field, written, same_type);
    if (field.layout() == Layout::kStruct) mark_variant(field, index);
    return same_type;
  }

  /// Spark 4.0 gives its Variants no annotation. A struct's fields it writes as optional.
  [[nodiscard]] bool is_spark_variant(uint32_t index) const {
    const auto is_binary = [&](uint32_t child, std::string_view name) {
      return node(child).name == name && node(child).physical == PhysicalType::kByteArray &&
             node(child).repetition == Repetition::kRequired;
    };
    return spark_variants_ && node(index).children == 2 && is_binary(index + 1, "value") &&
           is_binary(index + 2, "metadata");
  }

  void mark_variant(Field& field, uint32_t index) const {
    if (node(index).annotation.kind != Logical::kVariant && !is_variant(field) &&
        !is_spark_variant(index))
      return;
    std::erase_if(field.metadata, is_extension);
    // Some of a Variant's columns are just a struct.
    for (uint32_t under = index; !ranks_.empty() && under != node(index).end; ++under) {
      if (node(under).physical && ranks_[under] == kUnwanted) return;
    }
    check_variant(field, tree_.path(index));
    set_extension(field, kVariantExtension);
  }

  bool fill_leaf(Field& field, uint32_t index, const WrittenField& written) const {
    field.column = node(index).first_column;
    locating([&] { return ErrorLocation{.column = tree_.path(index)}; },
             [&] { set_leaf_type(field, node(index), times_); });
    return written.field && restore_leaf(field, node(index).annotation, written);
  }

  bool fill_struct(Field& field, uint32_t index, const WrittenField& written) const {
    field.type.id = TypeId::kStruct;
    const bool same_shape = restore_nesting(field, node(index).children, written);
    const HostVector<Child> children = wanted_children(tree_, ranks_, index);
    field.children.resize(children.size());
    bool same_type = same_shape && children.size() == node(index).children;
    for (size_t i = 0; i < children.size(); ++i) {
      const WrittenField source = same_shape ? written.child(children[i].place) : WrittenField{};
      same_type &= fill_member(field.children[i], children[i].node, source);
      same_type &= children[i].place == i;
    }
    return same_type;
  }

  template <class FillItem>
  static bool fill_list(Field& field, TypeId id, const WrittenField& written,
                        const FillItem& fill_item) {
    field.type.id = id;
    const bool same_shape = restore_nesting(field, 1, written);
    return fill_item(field.children.emplace_back(), same_shape ? written.child(0) : WrittenField{});
  }

  bool fill_collection(Field& field, uint32_t index, const WrittenField& written) const {
    const uint32_t repeated = index + 1;
    if (node(index).children != 1 || node(repeated).repetition != Repetition::kRepeated) {
      refuse_vectors(tree_, repeated);
      refuse<CorruptFileError>(index, "a LIST or MAP must have one child, which is repeated");
    }
    if (wraps_item(tree_, repeated)) {
      return fill_list(field, TypeId::kList, written, [&](Field& item, const auto& source) {
        return fill_member(item, repeated + 1, source);
      });
    }
    const bool is_map = node(index).annotation.kind == Logical::kMap;
    if (is_map && node(repeated).children != 2) {
      refuse<CorruptFileError>(index, "a MAP's entries must be groups of a key and a value");
    }
    const bool same_type = fill_list(
        field, is_map ? TypeId::kMap : TypeId::kList, written,
        [&](Field& item, const auto& source) { return fill_value(item, repeated, source); });
    if (is_map) shape_entries(field);
    return same_type;
  }

  static void shape_entries(Field& map) {
    Field& entries = map.children[0];
    entries.name = map.name;
    if (entries.children.size() == 2) {
      // Some writers declare keys optional. Arrow's are not, so a null key is a fault in decoding.
      entries.children[0].nullable = false;
    } else {
      map.type.id = TypeId::kList;
      map.ordered = false;
    }
  }

  const SchemaTree& tree_;
  std::span<const uint32_t> ranks_;
  TimeRules times_;
  bool spark_variants_;
};

KeyValues own_metadata(const Footer& footer) {
  KeyValues metadata;
  for (const auto& [key, value] : footer.key_values) {
    if (key != kWrittenSchemaKey) metadata.emplace_back(key, value);
  }
  return metadata;
}

}  // namespace

bool same_type_hints(const Footer& a, const Footer& b) {
  return a.value_of(kWrittenSchemaKey) == b.value_of(kWrittenSchemaKey) &&
         time_rules(a, {}) == time_rules(b, {}) && has_spark_variants(a) == has_spark_variants(b);
}

std::vector<uint32_t> wanted_columns(const SchemaTree& tree, std::span<const uint32_t> ranks) {
  std::vector<uint32_t> columns;
  columns.reserve(tree.columns.size());
  collect_columns(tree, ranks, 0, columns);
  return columns;
}

Schema to_arrow_schema(const Footer& footer, std::span<const uint32_t> ranks,
                       const TimeOptions& times) {
  std::optional<WrittenSchema> written;
  if (const auto base64 = footer.value_of(kWrittenSchemaKey)) written.emplace(*base64);
  // A tool that drops columns may leave the old ARROW:schema behind.
  if (written && written->fields() != footer.schema.nodes[0].children) written.reset();

  const FieldBuilder builder(footer, ranks, time_rules(footer, times));
  const HostVector<Child> members = wanted_children(footer.schema, ranks, 0);
  Schema schema{HostVector<Field>(members.size()),
                written ? written->metadata() : own_metadata(footer)};
  in_blocks(members.size(), kFieldsPerTask, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      const WrittenField source = written ? written->field(members[i].place) : WrittenField{};
      builder.fill_member(schema.fields[i], members[i].node, source);
    }
  });
  return schema;
}

}  // namespace parquetry
