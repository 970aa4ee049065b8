#include <string>
#include <string_view>

#include "base/text.hpp"
#include "column/export.hpp"
#include "column/exported_node.hpp"

namespace parquetry {
namespace {

struct Texts {
  std::string format;
  std::string name;
  std::string metadata;
};

using Node = ExportedNode<ArrowSchema, Texts>;

void append_count(std::string& out, size_t count) {
  const auto value = static_cast<int32_t>(count);
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

std::string encode(const KeyValues& metadata) {
  std::string out;
  if (metadata.empty()) return out;
  append_count(out, metadata.size());
  for (const auto& [key, value] : metadata) {
    append_count(out, key.size());
    out += key;
    append_count(out, value.size());
    out += value;
  }
  return out;
}

std::string format_of(const Field& field, const Array* array) {
  if (array != nullptr && array->has_views) return "v" + format_string({field.type.id});
  if (array == nullptr || !array->large) return format_string(field.type);
  return format_string({field.type.id, true});
}

ArrowHandle<ArrowSchema> finish(std::unique_ptr<Node> node, int64_t flags) {
  const Texts& texts = node->payload;
  const ArrowSchema schema{.format = texts.format.c_str(),
                           .name = texts.name.c_str(),
                           .metadata = texts.metadata.empty() ? nullptr : texts.metadata.data(),
                           .flags = flags};
  return hand_over(schema, std::move(node));
}

ArrowHandle<ArrowSchema> describe_entries(const Field& field, const Array* array) {
  auto node = std::make_unique<Node>();
  node->payload.format = format_of(field, array != nullptr ? &array->children.at(0) : nullptr);
  return finish(std::move(node), ARROW_FLAG_NULLABLE);
}

ArrowHandle<ArrowSchema> describe(const Field& field, const Array* array);

void add_children(Node& node, const HostVector<Field>& fields, const HostVector<Array>* arrays) {
  node.children.reserve(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    node.children.push_back(describe(fields[i], arrays != nullptr ? &arrays->at(i) : nullptr));
  }
}

ArrowHandle<ArrowSchema> describe(const Field& field, const Array* array) {
  auto node = std::make_unique<Node>();
  // Arrow's names are UTF-8, and a file's need not be.
  node->payload = {.name = as_utf8(field.name), .metadata = encode(field.metadata)};
  int64_t flags = field.nullable ? ARROW_FLAG_NULLABLE : 0;
  if (field.is_dictionary()) {
    const bool chosen = array != nullptr && array->index_type != TypeId::kNull;
    node->payload.format = format_string({chosen ? array->index_type : field.index_type});
    node->dictionary = describe_entries(field, array);
    if (field.ordered) flags |= ARROW_FLAG_DICTIONARY_ORDERED;
  } else {
    node->payload.format = format_of(field, array);
    add_children(*node, field.children, array != nullptr ? &array->children : nullptr);
    if (field.ordered && field.type.id == TypeId::kMap) flags |= ARROW_FLAG_MAP_KEYS_SORTED;
  }
  return finish(std::move(node), flags);
}

ArrowHandle<ArrowSchema> describe(const Schema& schema, const HostVector<Array>* columns) {
  auto node = std::make_unique<Node>();
  node->payload = {.format = format_string({TypeId::kStruct}), .metadata = encode(schema.metadata)};
  add_children(*node, schema.fields, columns);
  return finish(std::move(node), 0);
}

}  // namespace

void export_schema(const Schema& schema, ArrowSchema* out) {
  *out = describe(schema, nullptr).take();
}

std::shared_ptr<const ArrowSchema> shared_export(const Schema& schema) {
  const auto handle = std::make_shared<ArrowHandle<ArrowSchema>>(describe(schema, nullptr));
  return {handle, handle->get()};
}

void export_schema(const TableData& table, ArrowSchema* out) {
  *out = describe(*table.schema, &table.columns).take();
}

void export_schema(const Field& field, const Array& array, ArrowSchema* out) {
  *out = describe(field, &array).take();
}

}  // namespace parquetry
