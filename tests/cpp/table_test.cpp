#include "parquetry/table.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

#include "column/export.hpp"
#include "column/side_device.hpp"
#include "parquetry/arrow_handle.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

template <class T>
Buffer buffer_of(std::vector<T> values) {
  const auto kept = std::make_shared<std::vector<T>>(std::move(values));
  return {Memory(kept, reinterpret_cast<uint8_t*>(kept->data())), kept->size() * sizeof(T)};
}

struct Column {
  Field field;
  Array array;
};

/// 1, null, 3.
Column numbers(const std::string& name) {
  return {{.name = name, .type = {TypeId::kInt32}, .nullable = true},
          {.length = 3,
           .null_count = 1,
           .validity = buffer_of<uint8_t>({0b101}),
           .values = buffer_of<int32_t>({1, 0, 3})}};
}

/// "a", "", "bc", with 64-bit offsets although the field has 32.
Column large_strings(const std::string& name, TypeId id = TypeId::kString) {
  return {{.name = name, .type = {id}},
          {.length = 3,
           .large = true,
           .offsets = buffer_of<int64_t>({0, 1, 1, 3}),
           .values = buffer_of<char>({'a', 'b', 'c'})}};
}

Column parent_of(Column parent, const std::vector<Column>& children) {
  for (const Column& child : children) {
    parent.field.children.push_back(child.field);
    parent.array.children.push_back(child.array);
  }
  return parent;
}

Column struct_of(const std::vector<Column>& children) {
  return parent_of({{.name = "s", .type = {TypeId::kStruct}}, {.length = 3}}, children);
}

Column list_of(const Column& child, TypeId id, bool large) {
  return parent_of(
      {{.name = "l", .type = {id}, .ordered = true},
       {.length = 3,
        .large = large,
        .offsets = large ? buffer_of<int64_t>({0, 1, 1, 3}) : buffer_of<int32_t>({0, 1, 1, 3})}},
      {child});
}

Table table_of(const std::vector<Column>& columns, DeviceId device = {}, KeyValues metadata = {}) {
  const Column all = struct_of(columns);
  return Table(std::make_shared<TableData>(
      TableData{.schema = std::make_shared<Schema>(Schema{all.field.children, std::move(metadata)}),
                .columns = all.array.children,
                .rows = columns.empty() ? 0 : columns[0].array.length,
                .device = device}));
}

struct Exported {
  ArrowHandle<ArrowSchema> schema;
  ArrowHandle<ArrowDeviceArray> data;

  explicit Exported(const Table& table) { table.export_table(schema.get(), data.get()); }
  Exported(const Table& table, size_t column) {
    table.export_column(column, schema.get(), data.get());
  }
};

TEST(Table, DescribesItself) {
  const Table table = table_of({numbers("a"), large_strings("b")});
  EXPECT_EQ(table.num_rows(), 3);
  EXPECT_EQ(table.column_names(), (std::vector<std::string>{"a", "b"}));
  EXPECT_EQ(table.device(), "cpu");
  EXPECT_EQ(table.column(1).column_names(), std::vector<std::string>{"b"});
  EXPECT_THROW((void)table.column(2), std::invalid_argument);
  EXPECT_THROW(Exported(table, 2), std::invalid_argument);
}

TEST(Export, SharesTheBuffersAndCountsNulls) {
  const Column column = numbers("a");
  const Exported out(table_of({column}).to_cpu(), 0);
  EXPECT_STREQ(out.schema->format, "i");
  EXPECT_STREQ(out.schema->name, "a");
  EXPECT_EQ(out.schema->flags, ARROW_FLAG_NULLABLE);
  EXPECT_EQ(out.schema->metadata, nullptr);
  EXPECT_EQ(out.data->device_type, ARROW_DEVICE_CPU);
  const ArrowArray& array = out.data->array;
  EXPECT_EQ(array.length, 3);
  EXPECT_EQ(array.null_count, 1);
  ASSERT_EQ(array.n_buffers, 2);
  EXPECT_EQ(array.buffers[0], column.array.validity.memory.get());
  EXPECT_EQ(array.buffers[1], column.array.values.memory.get());
}

TEST(Export, NamesTheGpuAndGivesAnEvent) {
  const DeviceId gpu = open_device({})->id();
  if (!gpu.is_gpu()) GTEST_SKIP() << "no GPU";
  Column column = numbers("a");
  column.array = {.length = 3, .values = filled(gpu, 0, 3 * sizeof(int32_t))};
  const Exported out(table_of({column}, gpu));
  EXPECT_EQ(out.data->device_type, ARROW_DEVICE_CUDA);
  EXPECT_EQ(out.data->device_id, gpu.ordinal);
  EXPECT_NE(out.data->sync_event, nullptr);
}

TEST(Export, DropsTheValidityOfAColumnWithoutNulls) {
  Column column = numbers("a");
  column.array.null_count = 0;
  EXPECT_EQ(Exported(table_of({column}), 0).data->array.buffers[0], nullptr);
}

TEST(Export, ANullColumnIsAllNullsInNoBuffers) {
  const Exported out(table_of({{{.type = {TypeId::kNull}}, {.length = 3}}}), 0);
  EXPECT_EQ(out.data->array.null_count, 3);
  EXPECT_EQ(out.data->array.n_buffers, 0);
}

TEST(Export, TakesLargeFormatsOnlyWhereTheArrayIsLarge) {
  const Column entries = struct_of({large_strings("key"), numbers("value")});
  const Exported out(
      table_of({large_strings("z", TypeId::kBinary), list_of(numbers("item"), TypeId::kList, true),
                list_of(entries, TypeId::kMap, false)}));
  const auto* const* types = out.schema->children;
  EXPECT_STREQ(types[0]->format, "Z");
  EXPECT_STREQ(types[1]->format, "+L");
  EXPECT_STREQ(types[2]->format, "+m");
  EXPECT_EQ(types[2]->flags, ARROW_FLAG_MAP_KEYS_SORTED);
  EXPECT_STREQ(types[2]->children[0]->children[0]->format, "U");
}

TEST(Export, ADictionaryHasItsArraysIndicesAndEntries) {
  Column column = numbers("d");
  column.field = {.type = {TypeId::kString}, .ordered = true, .index_type = TypeId::kInt8};
  column.array.index_type = TypeId::kInt32;
  column.array.children = {large_strings("").array};
  const Exported out(table_of({column}), 0);
  EXPECT_STREQ(out.schema->format, "i");
  EXPECT_EQ(out.schema->flags, ARROW_FLAG_DICTIONARY_ORDERED);
  EXPECT_STREQ(out.schema->dictionary->format, "U");
  EXPECT_EQ(out.data->array.n_children, 0);
  EXPECT_EQ(out.data->array.n_buffers, 2);
  EXPECT_EQ(out.data->array.dictionary->buffers[2], column.array.children[0].values.memory.get());

  ArrowHandle<ArrowSchema> declared;
  export_schema(Schema{.fields = {column.field}}, declared.get());
  EXPECT_STREQ(declared->children[0]->format, "c");
  EXPECT_STREQ(declared->children[0]->dictionary->format, "u");
}

TEST(Export, EncodesMetadata) {
  using namespace std::string_literals;
  const Exported out(table_of({}, {}, {{"k", "a\0b"s}}));
  const std::string want = "\1\0\0\0\1\0\0\0k\3\0\0\0a\0b"s;
  EXPECT_EQ(std::string(out.schema->metadata, want.size()), want);
}

TEST(Export, AnEmptyArrayHasAnOffsetAndNoNullData) {
  Column column = large_strings("a");
  column.array = {.large = true};
  const Exported out(table_of({column}), 0);
  ASSERT_NE(out.data->array.buffers[1], nullptr);
  EXPECT_EQ(*static_cast<const int64_t*>(out.data->array.buffers[1]), 0);
  EXPECT_NE(out.data->array.buffers[2], nullptr);
}

TEST(Export, AMissingBufferIsOurBugAndLeavesTheOutputsAlone) {
  Column column = numbers("a");
  column.array.validity = {};
  ArrowSchema schema{};
  ArrowDeviceArray data{};
  EXPECT_THROW(table_of({column}).export_table(&schema, &data), InternalError);
  EXPECT_EQ(schema.release, nullptr);
  EXPECT_EQ(data.array.release, nullptr);
}

class Lifetime : public testing::Test {
 protected:
  Table watched_table() {
    const Column a = numbers("a");
    const Column b = numbers("b");
    first = a.array.values.memory;
    second = b.array.values.memory;
    return table_of({a, b});
  }

  std::weak_ptr<uint8_t> first;
  std::weak_ptr<uint8_t> second;
};

TEST_F(Lifetime, AColumnKeepsItsOwnMemoryOnly) {
  {
    const Table column = watched_table().column(1);
    EXPECT_TRUE(first.expired());
    EXPECT_FALSE(second.expired());
  }
  {
    const Exported column(watched_table(), 0);
    EXPECT_FALSE(first.expired());
    EXPECT_TRUE(second.expired());
  }
  EXPECT_TRUE(first.expired());
}

TEST_F(Lifetime, AChildOutlivesTheParentThatItWasMovedFrom) {
  ArrowSchema type{};
  ArrowArray child{};
  {
    const Exported out(watched_table());
    type = std::exchange(*out.schema->children[1], {});
    child = std::exchange(*out.data->array.children[1], {});
  }
  EXPECT_TRUE(first.expired());
  EXPECT_STREQ(type.name, "b");
  EXPECT_EQ(static_cast<const int32_t*>(child.buffers[1])[2], 3);
  type.release(&type);
  child.release(&child);
  EXPECT_EQ(child.release, nullptr);
  EXPECT_TRUE(second.expired());
}

TEST(ToCpu, CopiesBuffersOfManySlices) {
  const auto gpu = open_device({});
  if (!gpu->id().is_gpu()) GTEST_SKIP() << "no GPU";
  std::vector<int32_t> values(10'000'001);
  std::iota(values.begin(), values.end(), 0);
  const DeviceArray<int32_t> uploaded(*gpu, values);
  gpu->wait();
  const Column column{
      {.type = {TypeId::kInt32}},
      {.length = std::ssize(values), .values = {uploaded.memory(), values.size() * 4}}};

  const Exported out(table_of({column}, gpu->id()).to_cpu(), 0);
  ASSERT_EQ(out.data->device_type, ARROW_DEVICE_CPU);
  EXPECT_EQ(std::memcmp(out.data->array.buffers[1], values.data(), values.size() * 4), 0);
}

}  // namespace
}  // namespace parquetry
