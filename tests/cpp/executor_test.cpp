// Work that overlaps the upload gives the rows and the errors that work in plain order gives.
#include "exec/executor.hpp"

#include <mutex>

#include "api/reader_state.hpp"
#include "each_device.hpp"
#include "lending_allocator.hpp"
#include "sample_file.hpp"

namespace parquetry {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
constexpr Schedule kColumnGroups{.column_group_bytes = kMiB};
constexpr Schedule kEarlyPages{.decompression_bytes = kMiB};
constexpr Schedule kBoth{kMiB, kMiB};

class Overlapping : public EachDevice {
 protected:
  std::shared_ptr<const Plan> plan() { return Reader(source).state().plan(options); }

  size_t digest_with(Schedule schedule) {
    const std::shared_ptr<const Plan> planned = plan();
    Part all = Executor(planned, nullptr, device->id(), std::nullopt, schedule).read_all();
    return Consumed(
               Table(std::make_shared<TableData>(TableData{
                   planned->wanted().schema(), std::move(all.columns), all.rows, device->id()})))
        .digest();
  }

  struct Seen {
    bool reordered = false;
    bool had_column_groups = false;
    size_t peak_bytes = 0;
  };

  /// Runs the whole file as one step.
  Seen run_step(Schedule schedule, size_t memory_limit = SIZE_MAX) {
    const std::shared_ptr<const Plan> planned = plan();
    const std::unique_ptr<Device> own = open_device(options);
    PageCache cache;
    WorkDone done;
    Attempt attempt{
        .device = *own, .memory_limit = memory_limit, .schedule = schedule, .done = done};
    const Step step(*planned, {}, [](const PlannedGroup& /*group*/, int64_t rows) { return rows; });
    const StepRunner runner(*own, *planned, nullptr, cache);
    const Part part = runner.run(step, attempt);
    own->wait();
    return {done.reordered, attempt.peak_with_tasks != 0, attempt.peak()};
  }

  size_t allocations_with(Schedule schedule) {
    const auto allocator = std::make_shared<LendingAllocator>(options.device);
    options.allocator = allocator;
    EXPECT_TRUE(run_step(schedule).reordered);
    return allocator->allocations();
  }

  SampleFolder folder;
  std::filesystem::path path = folder.add("large.parquet", 8, 500);
  Source source = path;
};

TEST_P(Overlapping, ColumnsAreDecodedInGroups) {
  EXPECT_FALSE(run_step({}).reordered);
  EXPECT_TRUE(run_step(kEarlyPages).reordered);
  EXPECT_FALSE(run_step(kEarlyPages).had_column_groups);
  EXPECT_TRUE(run_step(kColumnGroups).had_column_groups);
}

TEST_P(Overlapping, UnevenGroupsShareOneLimit) {
  const size_t peak = run_step(kColumnGroups).peak_bytes;
  const size_t enough = peak + peak / 20;
  EXPECT_LE(run_step(kColumnGroups, enough).peak_bytes, enough);
  EXPECT_THROW(run_step(kColumnGroups, peak / 2), LimitError);
}

TEST_P(Overlapping, PagesAreDecompressedInPortions) {
  if (device->id().is_gpu()) GTEST_SKIP() << "how many there are depends on the upload's speed";
  // Each portion has memory of its own.
  EXPECT_GE(allocations_with(kEarlyPages), allocations_with({.decompression_bytes = 6 * kMiB}) + 3);
}

TEST_P(Overlapping, TheRowsAreTheSame) {
  const auto expect_same = [&] {
    const size_t plain = digest_with({});
    for (const Schedule schedule : {kColumnGroups, kEarlyPages, kBoth})
      EXPECT_EQ(digest_with(schedule), plain);
    return plain;
  };
  const size_t whole = expect_same();
  options.row_groups = {5, 0, 5, 7};
  options.skip_rows = 1001;
  EXPECT_NE(expect_same(), whole);
  options.filters = {{{"word", Comparison::kEqual, {std::string("walnut")}}}};
  expect_same();
}

TEST_P(Overlapping, ATestedColumnIsDecodedOnce) {
  const auto decompressed_with = [&](Schedule schedule) {
    Executor executor(plan(), nullptr, device->id(), std::nullopt, schedule);
    executor.read_all();
    return executor.profile().bytes_decompressed;
  };
  options.columns = {"pair", "id"};
  const int64_t unfiltered = decompressed_with({});
  options.filters = {{{"id", Comparison::kNotEqual, {int64_t{77}}}}};
  EXPECT_GT(decompressed_with({}), unfiltered);
  EXPECT_EQ(decompressed_with({.reuses_tested = true}), unfiltered);
  EXPECT_EQ(digest_with({.reuses_tested = true}), digest_with({}));
}

TEST_P(Overlapping, OnePassGivesTheRowsOfTwo) {
  const std::string file = SampleWriter().write(3, 20);
  const DeviceArray<char> in_place(*device, file);
  device->wait();
  source = device->id().is_gpu() ? Source(GpuBuffer{in_place.data(), file.size()})
                                 : Source(HostBuffer{file.data(), file.size()});
  options.filters = {{{"word", Comparison::kEqual, {std::string("oak")}}},
                     {{"id", Comparison::kIn, {int64_t{3}, int64_t{9000}}}}};
  options.skip_rows = 2;
  options.limit = 2500;
  EXPECT_EQ(digest_with({.reuses_tested = true, .one_pass_bytes = kMiB}), digest_with({}));
}

TEST_P(Overlapping, TheErrorIsTheSame) {
  {
    // Every column of every group is hit, so the first fault depends on the order of work.
    std::fstream file(path);
    const auto size = static_cast<int64_t>(std::filesystem::file_size(path));
    for (int64_t at = size / 3; at < size - 100'000; at += 100'003)
      file.seekp(at) << std::string(40, '\xFF');
  }
  const auto error_with = [&](Schedule schedule) -> std::string {
    try {
      digest_with(schedule);
    } catch (const CorruptFileError& error) {
      return error.what();
    }
    return "";
  };
  const std::string plain = error_with({});
  EXPECT_NE(plain.find("row group"), std::string::npos) << plain;
  for (const Schedule schedule : {kColumnGroups, kEarlyPages, kBoth})
    EXPECT_EQ(error_with(schedule), plain);
}

PQ_ON_EACH_DEVICE(Overlapping);

}  // namespace
}  // namespace parquetry
