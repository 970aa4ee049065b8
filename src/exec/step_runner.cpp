#include "exec/step_runner.hpp"

#include <algorithm>

#include "column/gather.hpp"
#include "column/slicer.hpp"
#include "exec/column_groups.hpp"
#include "exec/deleted_rows.hpp"
#include "exec/filter_passes.hpp"
#include "exec/read_ahead.hpp"

namespace parquetry {
namespace {

/// Whether so many pages are likely to hold no chosen row that it pays to list them on the host.
bool skips_many_pages(const ChunkSet& set, const RowChoice& rows) {
  constexpr int64_t kMostProbes = 1024;
  int64_t all = 0;
  int64_t skipped = 0;
  for (size_t g = 0; g < set.groups.size(); ++g) {
    const StepGroup& group = set.groups[g];
    int64_t pages = 1;
    for (size_t chunk = g; chunk < set.size(); chunk += set.groups.size()) {
      pages = std::max(pages, likely_pages(set.stored(chunk), group.rows));
    }
    const int64_t page_rows = divide_up(group.rows, std::min(pages, kMostProbes));
    for (int64_t row = 0, size = 0; row < group.rows; row += size) {
      size = std::min(page_rows, group.rows - row);
      if (!rows.any(group.first_row + row, group.first_row + row + size)) skipped += size;
    }
    all += group.rows;
  }
  return skipped > all / 4;
}

bool needs_upload(const ChunkSet& set, DeviceId device) {
  const Input& first = *set.groups.front().file->input;
  return set.groups.front().file != set.groups.back().file || first.in_place(device) == nullptr;
}

}  // namespace

StepRunner::StepRunner(Device& device, const Plan& plan, PageDirectories* directories,
                       PageCache& cache)
    : plan_(plan),
      directories_(directories),
      cache_(cache),
      wanted_(device, plan.dataset().listing(), plan.wanted()) {
  if (plan.filter() == nullptr) return;
  tested_ = std::make_unique<Assembler>(device, plan.dataset().listing(), plan.tested());
  evaluator_ = std::make_unique<FilterEvaluator>(device, *plan.filter());
}

Part StepRunner::run(const Step& step, Attempt& attempt) const {
  Device& device = attempt.device;
  if (evaluator_) return run_filtered(step, attempt);
  RowChoice rows = choose_rows(step, attempt, nullptr);
  if (rows.count() == 0) return {};

  const Projection& wanted = plan_.wanted();
  HostVector<Array> stored = decode(
      step, attempt, wanted.columns(step.form()),
      [&]() -> const Schema& { return wanted.stored(step.form()); }, rows);
  return {wanted_.assemble(device, step, rows, std::move(stored)), rows.count()};
}

RowChoice StepRunner::choose_rows(const Step& step, Attempt& attempt,
                                  const uint32_t* matches) const {
  const std::optional<RowMask>& mask = plan_.options().row_mask;
  const auto deleted =
      plan_.skips_deleted() ? deleted_rows(attempt.device, step) : DeviceArray<uint32_t>();
  RowChoice rows(attempt.device, step.ranges(), matches, mask ? &*mask : nullptr, deleted.data());
  if (plan_.is_filtered()) rows.keep_first(attempt.device, attempt.most_rows);
  return rows;
}

Part StepRunner::run_filtered(const Step& step, Attempt& attempt) const {
  Device& device = attempt.device;
  const bool in_place = !needs_upload({step.groups()}, device.id());
  const FilterPasses passes(plan_, step, attempt.schedule.reuses_tested,
                            in_place ? attempt.schedule.one_pass_bytes : 0);
  const auto decode_pass = [&](const Schema& schema, RowChoice& rows) {
    return decode(
        step, attempt, leaf_columns(schema.fields), [&]() -> const Schema& { return schema; },
        rows);
  };
  // Rows that don't match are then decoded as wanted ones are, and may raise their faults.
  const bool gathers = passes.second.fields.size() != passes.places.size();
  attempt.done.reordered |= gathers;

  const size_t held = attempt.held;
  RowChoice candidates(device, step.ranges());
  const Prefetcher fetched = fetch_for_filter(plan_, step, passes, candidates);
  HostVector<Array> first = decode_pass(passes.first, candidates);
  if (passes.needs_assembly) first = tested_->assemble(device, step, candidates, std::move(first));
  const Schema& tested = passes.needs_assembly ? *plan_.tested().schema() : passes.tested;
  RowChoice rows = choose_rows(
      step, attempt, evaluator_->matching_rows(device, tested, first, step.rows()).data());

  Schema kept;
  HostVector<Array> early;
  for (const size_t place : passes.places) {
    if (place == FilterPasses::kInSecond || rows.count() == 0) continue;
    kept.fields.push_back(passes.first.fields[place]);
    early.push_back(std::move(first[place]));
  }
  first.clear();
  const bool keeps_all = !early.empty() && rows.count() == step.rows();
  if (!early.empty() && !keeps_all) {
    HostVector<Array> gathered = gather(device, kept, early, rows.among_tested(device));
    // Other streams' memory may be used again as soon as it is let go.
    if (attempt.held != held) device.wait();
    early = std::move(gathered);
  }
  if (!keeps_all) attempt.set_held(held);
  if (rows.count() == 0) return {};

  HostVector<Array> late = decode_pass(passes.second, rows);
  HostVector<Array> stored;
  auto next_early = early.begin();
  auto next_late = late.begin();
  for (const size_t place : passes.places)
    stored.push_back(std::move(place == FilterPasses::kInSecond ? *next_late++ : *next_early++));
  return {wanted_.assemble(device, step, rows, std::move(stored)), rows.count()};
}

HostVector<Array> StepRunner::decode(const Step& step, Attempt& attempt,
                                     std::span<const uint32_t> columns,
                                     const std::function<const Schema&()>& schema,
                                     RowChoice& rows) const {
  if (columns.empty()) return {};
  std::vector<StepGroup> groups;
  const auto with_rows = [&] {
    groups.clear();
    std::ranges::copy_if(step.groups(), std::back_inserter(groups), [&](const StepGroup& group) {
      return rows.any(group.first_row, group.first_row + group.rows);
    });
    return ChunkSet{groups, columns, rows.selection()};
  };
  Task task{attempt.device, with_rows(), schema, attempt.done,
            attempt.schedule.decompression_bytes};
  if (!needs_upload(task.chunks, attempt.device.id())) task.overlap_bytes = 0;

  if (attempt.by_page || step.shares_group() ||
      (task.chunks.is_partial() && skips_many_pages(task.chunks, rows))) {
    rows.download_mask(attempt.device);
    task.chunks = with_rows();
    const std::vector<OpenChunk*> chunks = cache_.chunks_of(task.chunks);
    // An offset index is worth reading, and trusting, only where pages may be left out.
    const bool use_index = plan_.is_sparse() && step.end().trusts_page_index;
    const Prefetcher pages =
        use_index ? fetch_indexed_pages(task.chunks, chunks, rows) : Prefetcher();
    open_chunks(task.chunks, chunks, use_index, directories_);
    return decode_some_pages(task, chunks, rows);
  }

  const bool may_split =
      attempt.schedule.column_group_bytes != 0 && needs_upload(task.chunks, attempt.device.id());
  const std::vector<ColumnGroup> split =
      may_split ? group_columns(task, attempt.schedule.column_group_bytes)
                : std::vector<ColumnGroup>();
  if (split.empty()) return decode_whole_chunks(task, directories_);

  GroupResults results = decode_column_groups(task, split, attempt.memory_limit);
  attempt.peak_with_tasks = std::max(attempt.peak_with_tasks, results.peak_bytes);
  attempt.set_held(attempt.held + held_bytes(results.columns));
  return std::move(results.columns);
}

}  // namespace parquetry
