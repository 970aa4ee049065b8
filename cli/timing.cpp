#include "timing.hpp"

#include <algorithm>
#include <chrono>
#include <map>

#include "api/files.hpp"
#include "parquetry/parquetry.hpp"

namespace parquetry::cli {
namespace {

constexpr int kWarmUps = 2;

LoadedFile place(const std::string& file, const std::string& where, const std::string& device) {
  if (where == "file") return {.source = file};
  return load_file(file, where == "host" ? "cpu" : device);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

class Series {
 public:
  explicit Series(const BenchOptions& options)
      : options_{.device = options.device, .decryption = options.decryption} {}

  void read_once(const Source& source, bool detailed, bool counts) {
    ReadProfile profile{.detailed = detailed};
    ReadOptions options = options_;
    options.profile = &profile;
    const auto start = std::chrono::steady_clock::now();
    const Table table = read(source, options);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (!counts) return;
    if (detailed) return add_stages(profile);
    times_.push_back(time.count());
    timing_.device = table.device();
    timing_.rows = table.num_rows();
    timing_.peak_bytes = std::max(timing_.peak_bytes, profile.peak_bytes);
  }

  [[nodiscard]] Timing summary() const {
    Timing timing = timing_;
    timing.median_ms = median(times_);
    timing.min_ms = std::ranges::min(times_);
    for (auto& stage : timing.stages) stage.milliseconds = median(stage_times_.at(stage.name));
    return timing;
  }

 private:
  /// A stage that runs several times in a read counts with its sum.
  void add_stages(const ReadProfile& profile) {
    std::map<std::string, double> sums;
    for (const auto& [name, milliseconds] : profile.stages) {
      if (stage_times_.try_emplace(name).second) timing_.stages.push_back({.name = name});
      sums[name] += milliseconds;
    }
    for (const auto& [name, sum] : sums) stage_times_[name].push_back(sum);
  }

  ReadOptions options_;
  Timing timing_;
  std::vector<double> times_;
  std::map<std::string, std::vector<double>> stage_times_;
};

}  // namespace

Timing time_reads(const std::string& file, const std::string& source, const BenchOptions& options,
                  const std::function<void(double)>& watch) {
  const LoadedFile placed = place(file, source, options.device);
  Series series(options);

  const double rounds = (options.stages ? 2.0 : 1.0) * (kWarmUps + 1.0 * options.repeat);
  double done = 0;
  const auto run_rounds = [&](bool detailed) {
    for (int round = -kWarmUps; round < options.repeat; ++round) {
      series.read_once(placed.source, detailed, round >= 0);
      watch(++done / rounds);
    }
  };
  run_rounds(false);
  // A detailed profile slows a read, so it gets reads of its own.
  if (options.stages) run_rounds(true);
  return series.summary();
}

}  // namespace parquetry::cli
