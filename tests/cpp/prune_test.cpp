#include "filter/prune.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "made_file.hpp"

namespace parquetry {
namespace {

class CountedInput : public BytesInput {
 public:
  using BytesInput::BytesInput;

  void read(int64_t offset, std::span<uint8_t> target) const override {
    ++reads;
    BytesInput::read(offset, target);
  }

  mutable int reads = 0;
};

/// A list of two INT32 bounds.
std::string bounds(char first, char second) {
  return list_head(Wire::kBinary, 2) + std::string{4, first, 0, 0, 0, 4, second, 0, 0, 0};
}

/// Rows 0 to 3 hold values from 1 to 5, and rows 4 to 9 from 6 to 9. The bloom filter passes all.
std::string indexed_file() {
  const std::string offset_index = Struct()
                                       .list(1, {Struct().i64(1, 100).i32(2, 15).i64(3, 0),
                                                 Struct().i64(1, 115).i32(2, 25).i64(3, 4)})
                                       .bytes();
  const std::string column_index = Struct()
                                       .raw(1, Wire::kList, list_head(Wire::kTrue, 2) + "\2\2")
                                       .raw(2, Wire::kList, bounds(1, 6))
                                       .raw(3, Wire::kList, bounds(5, 9))
                                       .bytes();
  const Struct first = Struct().add(1, Struct());
  const std::string bloom_filter =
      Struct().i32(1, 32).add(2, first).add(3, first).add(4, first).bytes() +
      std::string(32, '\xff');
  const Struct indexed = chunk(chunk_metadata().i64(14, 400))
                             .i64(4, 200)
                             .i32(5, std::ssize(offset_index))
                             .i64(6, 300)
                             .i32(7, std::ssize(column_index));
  return file_around(file_metadata(1, {column("a")}, {row_group(10, {indexed})})
                         .text(6, "parquet-mr version 1.15.2")
                         .bytes())
      .replace(200, offset_index.size(), offset_index)
      .replace(300, column_index.size(), column_index)
      .replace(400, bloom_filter.size(), bloom_filter);
}

TEST(IndexCache, ServesLaterFiltersWithoutReading) {
  const CountedInput input(indexed_file());
  const Footer footer = read_footer(input);
  const Schema schema = to_arrow_schema(footer, {}, {});
  const auto rows_with = [&](int64_t value, std::span<IndexCache> caches) {
    input.reads = 0;
    const BoundFilter filter({{{"a", Comparison::kEqual, {value}}}}, schema);
    const RowRange rows = Pruner(filter, input, footer, schema, {}, caches).candidate_rows(0).at(0);
    return std::vector<int64_t>{rows.begin, rows.end};
  };

  IndexCache cache;
  EXPECT_EQ(rows_with(3, {&cache, 1}), (std::vector<int64_t>{0, 4}));
  EXPECT_EQ(input.reads, 4);
  EXPECT_EQ(rows_with(7, {&cache, 1}), (std::vector<int64_t>{4, 10}));
  EXPECT_EQ(cache.offset_index(input, {footer, 0, 0}).at(1).offset, 115);
  EXPECT_EQ(input.reads, 0);
  EXPECT_EQ(rows_with(7, {}), (std::vector<int64_t>{4, 10}));
  EXPECT_EQ(input.reads, 4);
}

}  // namespace
}  // namespace parquetry
