#include <algorithm>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>

#include "each_device.hpp"
#include "lending_allocator.hpp"
#include "made_file.hpp"
#include "parquetry/arrow_handle.hpp"
#include "parquetry/parquetry.hpp"

namespace parquetry {
namespace {

/// Lends the memory of parquetry's own devices, and notes each loan.
constexpr int32_t kRows = 1 << 20;
constexpr int32_t kPageRows = 1 << 13;

/// One column that counts from 0, in Snappy pages of one literal each.
std::string counting_file(int32_t group_rows) {
  constexpr int32_t kPageBytes = kPageRows * sizeof(int32_t);
  std::string file = "PAR1";
  std::vector<Struct> groups;
  for (int32_t row = 0; row < kRows;) {
    const int64_t start = std::ssize(file);
    for (const int32_t end = row + group_rows; row < end;) {
      const std::string front("\x80\x80\x02\xf4\xff\x7f");
      const Struct details = Struct().i32(1, kPageRows).i32(2, 0).i32(3, 3).i32(4, 3);
      file += Struct().i32(1, 0).i32(2, kPageBytes).i32(3, kPageBytes + 6).add(5, details).bytes();
      file += front;
      for (int32_t i = 0; i < kPageRows; ++i, ++row) {
        file.append(reinterpret_cast<const char*>(&row), sizeof(row));
      }
    }
    const int64_t size = std::ssize(file) - start;
    const Struct metadata =
        chunk_metadata(group_rows).i32(4, 1).i64(6, size).i64(7, size).i64(9, start);
    groups.push_back(row_group(group_rows, {chunk(metadata)}));
  }
  const std::string footer = file_metadata(1, {column("a", Repetition::kRequired)}, groups).bytes();
  const auto size = static_cast<uint32_t>(footer.size());
  return file.append(footer).append(reinterpret_cast<const char*>(&size), 4).append("PAR1");
}

/// Gives the number after the batch's last.
int32_t expect_counts_from(int32_t first, const Table& batch) {
  ArrowHandle<ArrowSchema> type;
  ArrowHandle<ArrowDeviceArray> column;
  batch.to_cpu().export_column(0, type.get(), column.get());
  const std::span values(static_cast<const int32_t*>(column->array.buffers[1]),
                         static_cast<size_t>(batch.num_rows()));
  EXPECT_TRUE(std::ranges::all_of(values, [&](int32_t value) { return value == first++; }));
  return first;
}

class ScanTest : public EachDevice {
 protected:
  ~ScanTest() override { std::filesystem::remove(path); }

  Scan start(int32_t group_rows, int64_t limit) {
    std::ofstream(path) << counting_file(group_rows);
    options.allocator = allocator = std::make_shared<LendingAllocator>(GetParam());
    return scan(path, options, {.memory_limit = limit});
  }

  std::filesystem::path path = testing::TempDir() + "scan_test_" + std::to_string(getpid());
  std::shared_ptr<LendingAllocator> allocator;
};

TEST_P(ScanTest, NeverPassesTheLimit) {
  for (const int32_t group_rows : {kPageRows, kRows / 8, kRows}) {
    for (const int64_t limit : {400'000, 1'000'000, 3'000'000}) {
      Scan batches = start(group_rows, limit);
      int32_t rows = 0;
      while (const std::optional<Table> batch = batches.next()) {
        rows = expect_counts_from(rows, *batch);
      }
      EXPECT_EQ(rows, kRows);
      EXPECT_TRUE(allocator->all_returned());
      EXPECT_LE(allocator->peak(), limit) << group_rows << " rows a group";
      EXPECT_GT(allocator->peak(), limit / 4) << group_rows << " rows a group";
    }
  }
}

TEST_P(ScanTest, KeepsTheLimitWhenItFails) {
  Scan batches = start(kRows, 50'000);
  EXPECT_ERROR(LimitError, "needs at least", batches.next());
  EXPECT_FALSE(batches.next());
  EXPECT_TRUE(allocator->all_returned());
  EXPECT_LE(allocator->peak(), 50'000);
}

TEST_P(ScanTest, GivesAllBackWhenDropped) {
  for (const int32_t group_rows : {kPageRows, kRows}) {
    EXPECT_TRUE(start(group_rows, 1'000'000).next());
    EXPECT_TRUE(allocator->all_returned());
  }
}

TEST_P(ScanTest, GivesTheRestToADeviceStream) {
  Scan batches = start(kRows / 8, 1'000'000);
  EXPECT_EQ(batches.device(), device->id().name());
  int64_t rows = 0;
  if (const std::optional<Table> first = batches.next()) rows = first->num_rows();
  ArrowHandle<ArrowDeviceArrayStream> stream;
  std::move(batches).export_stream(stream.get());
  for (;;) {
    ArrowHandle<ArrowDeviceArray> batch;
    ASSERT_EQ(stream->get_next(stream.get(), batch.get()), 0);
    if (batch->array.release == nullptr) break;
    EXPECT_EQ(batch->device_type, stream->device_type);
    int32_t first = 0;
    device->download(&first, batch->array.children[0]->buffers[1], sizeof first);
    EXPECT_EQ(first, rows);
    rows += batch->array.length;
  }
  EXPECT_EQ(rows, kRows);
  EXPECT_TRUE(allocator->all_returned());
  ArrowHandle<ArrowSchema> type;
  ASSERT_EQ(stream->get_schema(stream.get(), type.get()), 0);
  EXPECT_STREQ(type->children[0]->name, "a");
}

TEST_P(ScanTest, AHostStreamKeepsItsErrorAndNeedsTheCpu) {
  Scan batches = start(kRows, 50'000);
  ArrowHandle<ArrowArrayStream> stream;
  const auto hand_over = [&] { std::move(batches).export_stream(stream.get()); };
  if (device->id().is_gpu()) {
    EXPECT_ERROR(std::invalid_argument, "ArrowDeviceArrayStream", hand_over());
    return;
  }
  hand_over();
  for (int call = 0; call < 2; ++call) {
    ArrowHandle<ArrowArray> batch;
    EXPECT_EQ(stream->get_next(stream.get(), batch.get()), ENOMEM);
    EXPECT_TRUE(std::string_view(stream->get_last_error(stream.get())).find("needs at least") !=
                std::string_view::npos);
  }
}

PQ_ON_EACH_DEVICE(ScanTest);

}  // namespace
}  // namespace parquetry
