// Carries out a plan's steps: first the filter's columns, and then the wanted ones of the rows that
// match.
#pragma once

#include "exec/assembler.hpp"
#include "exec/task.hpp"
#include "filter/evaluate.hpp"

namespace parquetry {

/// Rows in the plan's schema.
struct Part {
  HostVector<Array> columns;
  int64_t rows = 0;
};

/// The ways in which a step may leave the plain order of work. By default it takes none.
struct Schedule {
  /// The least bytes in the file for a group of columns with a task of its own.
  size_t column_group_bytes = 0;
  /// As Task::overlap_bytes.
  size_t decompression_bytes = 0;
  /// A tested column that is wanted too is decoded once, and its matching rows are gathered.
  bool reuses_tested = false;
  /// So are all other wanted columns, if they decode to at most this and need no upload.
  size_t one_pass_bytes = 0;
};

/// One try at a step, on one Device.
struct Attempt {
  Device& device;
  size_t memory_limit = SIZE_MAX;
  /// What counts towards the limit, and was not allocated by this Device.
  size_t held = 0;
  /// The most rows to give.
  int64_t most_rows = INT64_MAX;
  Schedule schedule;
  /// Take pages one by one, even if most are wanted.
  bool by_page = false;
  WorkDone& done;
  /// The most that it has held while other Devices worked for it, theirs included.
  size_t peak_with_tasks = 0;

  void set_held(size_t bytes) { device.limit_memory(memory_limit, held = bytes); }
  [[nodiscard]] size_t peak() const {
    return std::max({device.peak_bytes(), held, peak_with_tasks});
  }
};

class StepRunner {
 public:
  /// Queues uploading what all steps share: the filter's literals, and the partitions' values.
  /// `directories` may be null.
  StepRunner(Device& device, const Plan& plan, PageDirectories* directories, PageCache& cache);

  /// No columns if no row matches. Work may still be queued on return.
  [[nodiscard]] Part run(const Step& step, Attempt& attempt) const;

 private:
  [[nodiscard]] Part run_filtered(const Step& step, Attempt& attempt) const;
  /// Those that are in `matches`, unless it is null, and in the caller's mask, and are not deleted.
  [[nodiscard]] RowChoice choose_rows(const Step& step, Attempt& attempt,
                                      const uint32_t* matches) const;
  [[nodiscard]] HostVector<Array> decode(const Step& step, Attempt& attempt,
                                         std::span<const uint32_t> columns,
                                         const std::function<const Schema&()>& schema,
                                         RowChoice& rows) const;

  const Plan& plan_;
  PageDirectories* directories_;
  PageCache& cache_;
  Assembler wanted_;
  std::unique_ptr<const Assembler> tested_;
  std::unique_ptr<const FilterEvaluator> evaluator_;
};

}  // namespace parquetry
