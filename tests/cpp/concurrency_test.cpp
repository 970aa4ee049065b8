// Many threads at once. DEVELOPERS.md tells how to run it under ThreadSanitizer.
#include <future>

#include "device/gpu.hpp"
#include "each_device.hpp"
#include "sample_file.hpp"

namespace parquetry {
namespace {

constexpr int kThreads = 6;

void on_many_threads(const std::function<void(int)>& work) {
  std::vector<std::future<void>> running;
  running.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) running.push_back(std::async(std::launch::async, work, i));
  for (std::future<void>& one : running) one.get();
}

class ConcurrencyTest : public EachDevice {
 protected:
  static constexpr int kWays = 8;

  ConcurrencyTest() {
    for (int i = 0; i < 12; ++i) folder.add("many/k=" + std::to_string(i) + "/a", 1, 2);
  }

  /// Leaves some of what it read in `left_over`, for another thread to release.
  size_t read_in(int way, ReadOptions given) {
    if (way == 0) return hand_over(read(file, given));
    if (way == 1) return hand_over(read(folder.root / "many", given));
    if (way == 2) return metadata(file).num_rows;
    if (way == 7) return hand_over(read(by_ranges(), given));
    if (way == 3) {
      given.filters = {{{"id", Comparison::kGreater, {int64_t{30'000}}}}};
      given.read_dictionary = {"word"};
      return hand_over(read(file, given));
    }
    Scan batches =
        scan(file, given, {.batch_rows = way == 4 ? 9'000 : 40 * SampleWriter::kPageRows});
    size_t sum = 0;
    while (const std::optional<Table> batch = batches.next()) {
      sum = sum * 31 + hand_over(*batch);
      if (way == 6) break;
    }
    return sum;
  }

  [[nodiscard]] RangeSource by_ranges() const {
    return {.name = "ranges",
            .size = [this] { return std::ssize(bytes); },
            .read =
                [this](int64_t offset, std::span<uint8_t> target) {
                  return bytes.copy(reinterpret_cast<char*>(target.data()), target.size(), offset);
                },
            .concurrency = 4,
            .request_bytes = 100'000};
  }

  size_t hand_over(const Table& table) {
    ArrowHandle<ArrowSchema> type;
    ArrowHandle<ArrowDeviceArray> column;
    table.export_column(1, type.get(), column.get());
    {
      const std::lock_guard lock(mutex);
      std::swap(column, left_over);
    }
    return Consumed(table).digest();
  }

  SampleFolder folder;
  std::filesystem::path file = folder.add("file", 6, 40);
  std::string bytes = SampleWriter().write(6, 40);
  std::mutex mutex;
  ArrowHandle<ArrowDeviceArray> left_over;
};

TEST_P(ConcurrencyTest, ThreadsReadScanExportAndRelease) {
  std::vector<size_t> want;
  want.reserve(kWays);
  for (int way = 0; way < kWays; ++way) want.push_back(read_in(way, options));
  on_many_threads([&](int thread) {
    const auto stream = device->id().is_gpu() ? borrow_stream(device->id()) : nullptr;
    for (int turn = thread; turn < thread + 2 * kWays; ++turn) {
      EXPECT_EQ(read_in(turn % kWays, {.device = GetParam(), .stream = stream.get()}),
                want[turn % kWays]);
      if (turn % 5 == 0) release_unused_memory();
    }
  });
}

TEST_P(ConcurrencyTest, FailingReadsDisturbNoOther) {
  std::string bad = bytes;
  std::fill_n(bad.begin() + std::ssize(bad) / 2, 3000, '\xFF');
  const size_t want = read_in(0, options);
  on_many_threads([&](int thread) {
    for (int turn = 0; turn < 3; ++turn) {
      EXPECT_THROW(read(HostBuffer{bad.data(), bad.size()}, options), CorruptFileError);
      int left = 20 * thread / kThreads;
      const auto stop = [&] {
        if (left-- == 0) throw std::domain_error("stop");
      };
      EXPECT_THROW(read(file, {.device = GetParam(), .checkpoint = stop}), std::domain_error);
      EXPECT_EQ(read_in(0, options), want);
    }
  });
}

TEST_P(ConcurrencyTest, ThreadsShareOneTable) {
  std::vector copies(kThreads, std::make_shared<const Table>(read(file, options)));
  const size_t want = Consumed(copies[0]->column(2)).digest();
  on_many_threads([&](int thread) {
    const Consumed column(copies[thread]->column(2));
    copies[thread].reset();
    // Its table may be gone by now, and the memory of the other columns in use again.
    read_in(0, options);
    EXPECT_EQ(column.digest(), want);
  });
}

TEST_P(ConcurrencyTest, AScanMovesBetweenThreads) {
  Scan batches = scan(file, options, {.batch_rows = 5'000});
  int64_t rows = 0;
  while (const auto batch = std::async(std::launch::async, &Scan::next, &batches).get()) {
    rows += batch->num_rows();
  }
  EXPECT_EQ(rows, metadata(file).num_rows);
}

PQ_ON_EACH_DEVICE(ConcurrencyTest);

}  // namespace
}  // namespace parquetry
