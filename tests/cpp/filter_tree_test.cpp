#include <gtest/gtest.h>

#include "each_device.hpp"
#include "parquetry/parquetry.hpp"
#include "sample_file.hpp"

namespace parquetry {
namespace {

class FilterTreeTest : public EachDevice {
 protected:
  int64_t rows_with(Filter filter) {
    options.filters = std::move(filter);
    return read(path, options).num_rows();
  }

  SampleFolder folder;
  std::filesystem::path path = folder.add("a.parquet", 2, 2);
};

TEST_P(FilterTreeTest, OperatorsAndTextMakeTrees) {
  const Condition early{"id", Comparison::kBetween, {10, 19}};
  const Condition listed{"id", Comparison::kIn, {11, 12, 50}};
  const Condition itself{"id", Comparison::kLessOrEqual, {}, "id"};
  EXPECT_EQ(rows_with({{early && !listed}}), 8);
  EXPECT_EQ(rows_with({{!(!early && !listed) && itself}}), 11);
  EXPECT_EQ(rows_with({{early || listed, !early}, {!itself}}), 1);
  EXPECT_EQ(rows_with(parse_filter("id between 10 and 19 and not (id = 11 or id > 17)")), 7);
}

TEST_P(FilterTreeTest, AChainIsNoDeepTree) {
  Condition any{"id", Comparison::kEqual, {0}};
  for (int id = 1; id < 200; ++id) any = std::move(any) || Condition{"id", {}, {id * 2}};
  EXPECT_EQ(rows_with({{any}}), 200);
}

PQ_ON_EACH_DEVICE(FilterTreeTest);

}  // namespace
}  // namespace parquetry
