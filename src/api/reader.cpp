#include <algorithm>
#include <chrono>

#include "api/calls.hpp"
#include "api/reader_state.hpp"
#include "base/fault_error.hpp"
#include "column/export.hpp"
#include "exec/executor.hpp"
#include "io/url.hpp"
#include "parquetry/parquetry.hpp"

namespace parquetry {
namespace {

using State = Reader::State;
using Clock = std::chrono::steady_clock;

ErrorLocation location_of(std::span<const Source> sources) {
  if (sources.size() != 1 || std::holds_alternative<PlannedSource>(sources[0])) return {};
  if (const auto* path = std::get_if<std::filesystem::path>(sources.data()))
    return {without_secrets(*path)};
  if (const auto* ranges = std::get_if<RangeSource>(sources.data())) return {ranges->name};
  return {std::holds_alternative<GpuBuffer>(sources[0]) ? "<GPU buffer>" : "<bytes>"};
}

enum class Use : uint8_t { kOneCall, kManyCalls };

std::shared_ptr<State> open(std::span<const Source> sources, bool alone, const ReadOptions& options,
                            Use use, const Directory& directory = {}) {
  const auto where = [&] { return location_of(sources); };
  const auto work = [&] {
    const Filter none;
    const bool opens_all = use == Use::kManyCalls || counts_rows(options);
    auto dataset = std::make_shared<Dataset>(sources, alone, options,
                                             opens_all ? none : options.filters, directory);
    auto state = std::make_shared<State>(State{.dataset = dataset, .location = where()});
    if (use == Use::kManyCalls) {
      dataset->keep_indexes();
      state->directories = std::make_shared<PageDirectories>();
    }
    return state;
  };
  return locating(where, [&] { return with_cancellation(options.checkpoint, work); });
}

/// A detailed profile starts with the time of the host's first steps.
void note_stage(const ReadOptions& options, const char* name, Clock::duration time) {
  if (options.profile == nullptr || !options.profile->detailed) return;
  auto& stages = options.profile->stages;
  stages.insert(stages.begin(), {name, std::chrono::duration<double, std::milli>(time).count()});
}

Table try_read(const State& state, const ReadOptions& options,
               std::optional<std::span<const int64_t>> rows,
               std::optional<std::span<const uint64_t>> order,
               const std::vector<std::string>& in_microseconds) {
  const DeviceId device = start_call(state, options);
  const auto start = Clock::now();
  const std::shared_ptr<const Plan> plan = state.plan(options, rows, in_microseconds);
  note_stage(options, "plan", Clock::now() - start);
  Executor executor(plan, state.usable_directories(), device, std::nullopt,
                    usual_schedule(device, options));
  Part all = executor.read_all(order);
  return Table(std::make_shared<TableData>(
      TableData{plan->wanted().schema(), std::move(all.columns), all.rows, device}));
}

/// An INT96 column with a value beyond nanoseconds is read again in microseconds, unless its type
/// is settled: by the caller, or by a plan, whose splits must agree.
Table read_rows(const State& state, const ReadOptions& options,
                std::optional<std::span<const int64_t>> rows,
                std::optional<std::span<const uint64_t>> order) {
  const bool settled = options.int96_unit || options.schema != nullptr ||
                       state.dataset->listing().planned != nullptr;
  std::vector<std::string> in_microseconds;
  std::vector<ValueLimitError> reasons;
  for (;;) {
    try {
      return try_read(state, options, rows, order, in_microseconds);
    } catch (const ValueLimitError& error) {
      const std::string column = error.location().column.value_or("");
      const size_t tried = std::ranges::find(in_microseconds, column) - in_microseconds.begin();
      // Microseconds would lose digits, so the value that is out of range stays the cause.
      if (error.fault() == Fault::kInt96Digits && tried != reasons.size()) throw reasons[tried];
      if (settled || error.fault() != Fault::kInt96Range || tried != reasons.size()) throw;
      in_microseconds.push_back(column);
      reasons.push_back(error);
    }
  }
}

Table open_and_read(std::span<const Source> sources, bool alone, const ReadOptions& options) {
  const auto start = Clock::now();
  const Reader reader = open_for_call(sources, alone, options);
  const auto opening = Clock::now() - start;
  Table table = reader.read(options);
  note_stage(options, "footer", opening);
  return table;
}

DeviceId choose_device(const void* gpu_buffer, const ReadOptions& options) {
  return open_device({.device = options.device, .stream = options.stream}, gpu_buffer)->id();
}

}  // namespace

std::shared_ptr<const Plan> State::plan(const ReadOptions& options,
                                        std::optional<std::span<const int64_t>> rows,
                                        const std::vector<std::string>& in_microseconds) const {
  if (dataset->is_remote() && fork_guard.is_inherited()) {
    throw std::invalid_argument(
        "this Reader of remote files was opened before a fork; open it in the process that uses "
        "it");
  }
  return std::make_shared<Plan>(dataset, options, rows, in_microseconds);
}

DeviceId start_call(const State& state, const ReadOptions& options) {
  if (options.profile != nullptr) *options.profile = {.detailed = options.profile->detailed};
  return choose_device(state.dataset->gpu_buffer(), options);
}

Reader open_for_call(std::span<const Source> sources, bool alone, const ReadOptions& options,
                     const Directory& directory) {
  return Reader(open(sources, alone, options, Use::kOneCall, directory));
}

std::string device_for(std::span<const Source> sources, const ReadOptions& options) {
  return choose_device(first_gpu_buffer(sources), options).name();
}

Reader::Reader(const Source& source, const ReadOptions& options)
    : state_(open({&source, 1}, true, options, Use::kManyCalls)) {}

Reader::Reader(const Sources& sources, const ReadOptions& options)
    : state_(open(sources, false, options, Use::kManyCalls)) {}

int64_t Reader::num_rows() const {
  int64_t rows = 0;
  for (const DatasetGroup& group : state_->dataset->groups()) {
    if (__builtin_add_overflow(rows, group.live_rows(), &rows))
      throw LimitError("the row groups have 2^63 rows or more", state_->location);
  }
  return rows;
}

void Reader::export_schema(ArrowSchema* schema, const ReadOptions& options) const {
  run_call(state_->location, options, [&] {
    ReadOptions no_rows = options;
    no_rows.limit = 0;
    parquetry::export_schema(*state_->plan(no_rows)->wanted().schema(), schema);
  });
}

Table Reader::read(const ReadOptions& options) const {
  return run_call(state_->location, options,
                  [&] { return read_rows(*state_, options, std::nullopt, std::nullopt); });
}

Table Reader::take(std::span<const int64_t> rows, const ReadOptions& options) const {
  return run_call(state_->location, options, [&] {
    if (std::ranges::adjacent_find(rows, std::greater_equal()) == rows.end())
      return read_rows(*state_, options, rows, std::nullopt);
    // Each row is decoded once, in the file's order, and then copied to its places.
    HostVector<std::pair<int64_t, size_t>> places(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) places[i] = {rows[i], i};
    std::ranges::sort(places);
    HostVector<int64_t> ascending;
    HostVector<uint64_t> order(rows.size());
    for (const auto& [row, place] : places) {
      if (ascending.empty() || ascending.back() != row) ascending.push_back(row);
      order[place] = ascending.size() - 1;
    }
    return read_rows(*state_, options, ascending, order);
  });
}

Table read(const Source& source, const ReadOptions& options) {
  return open_and_read({&source, 1}, true, options);
}

Table read(const Sources& sources, const ReadOptions& options) {
  return open_and_read(sources, false, options);
}

}  // namespace parquetry
