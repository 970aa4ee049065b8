// Makes each allocation, read, thread and checkpoint of a call fail in turn.
#include <algorithm>
#include <map>
#include <thread>

#include "base/host_memory.hpp"
#include "each_device.hpp"
#include "fault_injection.hpp"
#include "lending_allocator.hpp"
#include "sample_file.hpp"

namespace parquetry {
namespace {

namespace fs = std::filesystem;

Tripwire allocator_fails, checkpoint_throws;

/// Lends the memory of parquetry's own devices.
int64_t entries_in(const char* folder) { return std::distance(fs::directory_iterator(folder), {}); }

struct Held {
  Held() {
    release_unused_memory();
    slabs = host_pool().slabs().size();
  }

  size_t slabs = 0;
  int64_t descriptors = entries_in("/proc/self/fd");
  int64_t threads = entries_in("/proc/self/task");
};

/// What a call gave. It has room beforehand, so that only parquetry allocates.
struct Results {
  Results() { tables.reserve(4096); }

  /// A scan that is short of memory cuts other batches, so only the rows of those are compared.
  [[nodiscard]] size_t digest() const {
    if (tables.size() == 1 && !scanned) return tables[0].digest();
    int64_t rows = described_rows;
    for (const Consumed& table : tables) rows += table.data->array.length;
    return rows;
  }

  std::vector<Consumed> tables;
  bool scanned = false;
  int64_t described_rows = 0;
};

using Call = std::function<void(Results&)>;

class FaultTest : public EachDevice {
 protected:
  Call reading(const Source& source, const ReadOptions& given) const {
    return [=](Results& results) { results.tables.emplace_back(read(source, given)); };
  }

  Call scanning(const Source& source, const ReadOptions& given, int64_t rows,
                size_t batches) const {
    return [=](Results& results) {
      results.scanned = true;
      Scan running = scan(source, given, {.batch_rows = rows, .memory_limit = 1 << 30});
      while (results.tables.size() < batches) {
        const std::optional<Table> batch = running.next();
        if (!batch) return;
        results.tables.emplace_back(*batch);
      }
      results.tables.clear();
    };
  }

  std::map<std::string, Call> calls() {
    const fs::path file = folder.add("one/file", 2, 2);
    for (const char* name : {"many/k=1/a", "many/k=1/b", "many/k=2/a"}) folder.add(name, 1, 1);
    ReadOptions filtered = options;
    filtered.filters = {
        {{"id", Comparison::kLess, {int64_t{100}}}, {"word", Comparison::kIn, {"oak"}}}};
    ReadOptions labelled = options;
    labelled.read_dictionary = {"word"};
    labelled.file_column = "file";
    return {{"read", reading(file, options)},
            {"filter", reading(file, filtered)},
            {"many files", reading(folder.root / "many", labelled)},
            {"scan by groups", scanning(file, options, 512, SIZE_MAX)},
            {"scan by pages", scanning(file, options, 400, SIZE_MAX)},
            {"dropped scan", scanning(file, options, 512, 1)}};
  }

  /// Each fault must give an Error that has `part`, or else the right result. Gives their number.
  template <class Error>
  int64_t fail_each(Tripwire& wire, bool lasting, const Call& call, const std::string& part) {
    const size_t want = digest_of(call);
    const Held held;
    int64_t errors = 0;
    bool tripped = true;
    for (int64_t turn = 0; tripped && !HasFailure(); ++turn) {
      // Pools and threads keep a few blocks, but not again and again.
      for (int64_t tries = 0, before = -1; heap_blocks > before; ++tries) {
        if (tries == 20) {
          ADD_FAILURE() << "fault " << turn << " leaks";
          break;
        }
        before = heap_blocks;
        Results results;
        wire.arm(turn, lasting);
        const std::exception_ptr thrown = attempt(call, results);
        tripped = wire.disarm();
        if (thrown) {
          errors += tries == 0;
          expect_error<Error>(thrown, part, turn);
        } else {
          EXPECT_EQ(results.digest(), want) << "fault " << turn;
        }
        // Each small block in a GPU's quarantine has a record.
        if (tries > 3) release_unused_memory();
      }
    }
    EXPECT_EQ(digest_of(call), want);
    expect_no_more_than(held);
    return errors;
  }

  template <class Error>
  void fail_each_in_all(Tripwire& wire, bool lasting, const std::string& part) {
    for (const auto& [name, call] : calls()) {
      SCOPED_TRACE(name);
      EXPECT_GT(fail_each<Error>(wire, lasting, call, part), 0);
    }
  }

  SampleFolder folder;

 private:
  static size_t digest_of(const Call& call) {
    Results results;
    call(results);
    return results.digest();
  }

  static std::exception_ptr attempt(const Call& call, Results& results) {
    try {
      call(results);
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  template <class Error>
  void expect_error(const std::exception_ptr& thrown, const std::string& part, int64_t turn) const {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception& error) {
      const std::string message = error.what();
      EXPECT_TRUE(dynamic_cast<const Error*>(&error)) << "fault " << turn << ": " << message;
      const bool named = message.starts_with('/') || message.starts_with("<table>: ");
      EXPECT_TRUE(part.empty() || (named && message.find(part) != message.npos))
          << "fault " << turn << ": " << message;
    }
  }

  void expect_no_more_than(const Held& before) const {
    const Held now;
    EXPECT_EQ(now.slabs, before.slabs);
    if (device->id().is_gpu()) return;  // The driver has descriptors and threads of its own.
    EXPECT_EQ(now.descriptors, before.descriptors);
    // oneTBB may have started its threads meanwhile, and a joined one is listed a little longer.
    EXPECT_LE(now.threads, before.threads + std::thread::hardware_concurrency());
  }
};

TEST_P(FaultTest, TheCallersAllocatorFails) {
  options.allocator =
      std::make_shared<LendingAllocator>(GetParam(), [] { return allocator_fails.trips(); });
  fail_each_in_all<LimitError>(allocator_fails, true, "out of memory");
  for (const auto& [name, call] : calls()) {
    SCOPED_TRACE(name);
    fail_each<LimitError>(allocator_fails, false, call, "out of memory");
  }
}

TEST_P(FaultTest, TheHeapFailsOnce) {
  fail_each_in_all<LimitError>(heap_fails, false, "out of memory");
}

/// Not even a message can be made then. Unwinding must still need no memory.
TEST_P(FaultTest, TheHeapStaysFull) { fail_each_in_all<std::exception>(heap_fails, true, ""); }

TEST_P(FaultTest, TheHeapFailsInMetadata) {
  const Source file = folder.add("file", 2, 2);
  const auto describe = [&](Results& results) {
    const Metadata described = metadata(file);
    results.described_rows = described.num_rows;
    ArrowHandle<ArrowSchema> schema;
    described.export_schema(schema.get());
  };
  EXPECT_GT(fail_each<LimitError>(heap_fails, false, describe, ""), 0);
}

TEST_P(FaultTest, TheHeapFailsInAColumnsExport) {
  const Table table =
      read(folder.add("file", 1, 1),
           {.columns = std::vector<std::string>{"word"}, .num_rows = 0, .device = GetParam()});
  const auto hand_over = [&](Results& /*results*/) {
    ArrowHandle<ArrowSchema> type;
    ArrowHandle<ArrowDeviceArray> data;
    table.column(0).export_column(0, type.get(), data.get());
    EXPECT_EQ(table.column_names().size(), 1U);
  };
  EXPECT_GT(fail_each<LimitError>(heap_fails, false, hand_over, "out of memory"), 0);
}

TEST_P(FaultTest, TheHeapFailsInOtherWritersFiles) {
  const char* corpus = std::getenv("PARQUETRY_CORPUS");
  if (corpus == nullptr) GTEST_SKIP() << "PARQUETRY_CORPUS is not set";
  int files = 0;
  for (const auto& entry : fs::recursive_directory_iterator(corpus)) {
    if (entry.path().extension() != ".parquet" || entry.file_size() > 3000) continue;
    SCOPED_TRACE(entry.path());
    try {
      fail_each<LimitError>(heap_fails, false, reading(entry.path(), options), "out of memory");
      ++files;
    } catch (const ParquetError&) {  // NOLINT(bugprone-empty-catch): a bad file
    }
  }
  EXPECT_GT(files, 10);
}

TEST_P(FaultTest, AReadFails) {
  fail_each_in_all<SourceError>(read_fails, true, "Input/output error");
  fail_each_in_all<SourceError>(read_fails, false, "Input/output error");
}

TEST_P(FaultTest, TheFileShrinks) { fail_each_in_all<SourceError>(file_ends, true, "shrank"); }

TEST_P(FaultTest, ShortAndInterruptedReadsAreCarriedOn) {
  for (const auto& [name, call] : calls()) {
    Results whole;
    Results pieced;
    call(whole);
    reads_stutter = true;
    EXPECT_NO_THROW(call(pieced)) << name;
    reads_stutter = false;
    EXPECT_EQ(pieced.digest(), whole.digest()) << name;
  }
}

TEST_P(FaultTest, AScansThreadCantStart) {
  const Call call = scanning(folder.add("file", 4, 40), options, int64_t{40} * 256, SIZE_MAX);
  EXPECT_GT(fail_each<LimitError>(thread_fails, true, call, "no thread can be started"), 0);
}

TEST_P(FaultTest, SlabsThatComeAndGoLeaveNoRecords) {
  const auto cycle = [&] {
    open_device(options)->allocate(1000);
    release_unused_memory();
    return heap_blocks.load();
  };
  const int64_t first = cycle();
  EXPECT_EQ(cycle(), first);
}

TEST(FaultDeathTest, AReadNeedsNoThread) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process has started none.
  const auto read_alone = [] {
    const std::string file = SampleWriter().write(4, 100);
    thread_fails.arm(0, true);
    const Table table = read(HostBuffer{file.data(), file.size()}, {.device = "cpu"});
    _exit(table.num_rows() == int64_t{400} * SampleWriter::kPageRows ? 0 : 1);
  };
  EXPECT_EXIT(read_alone(), testing::ExitedWithCode(0), "");
}

/// Of a kind that a scan would otherwise take for its own, and try again with fewer rows.
struct Stop : LimitError {
  Stop() : LimitError("stop") {}
};

TEST_P(FaultTest, WhatACheckpointThrowsIsPassedOn) {
  options.checkpoint = [caller = std::this_thread::get_id()] {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    if (checkpoint_throws.trips()) throw Stop();
  };
  fail_each_in_all<Stop>(checkpoint_throws, false, "");
}

PQ_ON_EACH_DEVICE(FaultTest);

}  // namespace
}  // namespace parquetry
