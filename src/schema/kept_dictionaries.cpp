#include "schema/kept_dictionaries.hpp"

#include <algorithm>

#include "plan/columns.hpp"
#include "schema/arrow_schema.hpp"
#include "schema/leaf_type.hpp"

namespace parquetry {
namespace {

void keep_named(const SchemaTree& tree, std::span<const uint32_t> named, std::span<Field> fields) {
  for (Field& field : fields) {
    if (!field.children.empty()) {
      keep_named(tree, named, field.children);
    } else if (named[tree.columns[field.column]] != kUnwanted) {
      keep_dictionary(field);
    }
  }
}

}  // namespace

void keep_dictionary(Field& leaf) {
  const auto is_name = [](const auto& pair) { return pair.first == kExtensionName; };
  if (leaf.layout != Layout::kString || std::ranges::any_of(leaf.metadata, is_name)) return;
  leaf.index_format = 'i';
  leaf.large = false;
  leaf.format = leaf.format == "u" || leaf.format == "U" ? 'u' : 'z';
}

void keep_dictionaries(const SchemaTree& tree, std::span<const std::string> names, Schema& schema) {
  if (!names.empty()) keep_named(tree, rank_named(tree, names), schema.fields);
}

}  // namespace parquetry
