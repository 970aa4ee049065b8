#include "each_device.hpp"
#include "sample_file.hpp"

namespace parquetry {
namespace {

using namespace std::string_view_literals;

/// Of 32 bits: an array with 1, 2 and 700.
constexpr std::string_view kBitmap = "\x3A\x30\0\0\1\0\0\0\0\0\2\0\x10\0\0\0\1\0\2\0\xBC\2"sv;

class TableSourceTest : public EachDevice {
 protected:
  SampleFolder folder;
  std::filesystem::path path = folder.add("a.parquet", 2, 4);
};

TEST_P(TableSourceTest, DeletedRowsAreNotCounted) {
  const int64_t stored = Reader(path).num_rows();
  const Reader reader(table_source({.files = {{path, std::string(kBitmap)}, {path}}}));
  EXPECT_EQ(reader.num_rows(), 2 * stored - 3);
  options.limit = 3;
  EXPECT_EQ(ids_of(reader.read(options)), (std::vector{0, 3, 4}));
  options.limit.reset();
  EXPECT_EQ(ids_of(reader.take(std::vector<int64_t>{698, 697, stored - 2}, options)),
            (std::vector{701, 699, 1}));
}

TEST_P(TableSourceTest, ArgumentsThatMakeNoSense) {
  EXPECT_ERROR(std::invalid_argument, "needs a schema", table_source({}));
  EXPECT_ERROR(std::invalid_argument, "has 1 values", table_source({{{path, "", {"1"}}}}));
  EXPECT_ERROR(std::invalid_argument, "no column 'k'",
               table_source({.files = {{path, "", {"1"}}}, .partition_columns = {"k"}}));
  EXPECT_ERROR(std::invalid_argument, "table is not a file",
               read(Sources{path, table_source({{{path}}})}, options));
}

PQ_ON_EACH_DEVICE(TableSourceTest);

}  // namespace
}  // namespace parquetry
