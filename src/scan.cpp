#include <fmt/format.h>

#include <stdexcept>

#include "parquetry/parquetry.hpp"
#include "scan/batch_maker.hpp"
#include "scan/opening.hpp"

namespace parquetry {

class Scan::State {
 public:
  /// A file that is given `alone`, and not in a list, has no partitions.
  State(const Sources& sources, bool alone, const ReadOptions& options, const ScanOptions& limits,
        DeviceId device)
      : query_(sources, alone ? open_if_one_file(sources[0], options.stream) : nullptr, options),
        maker_(query_, limits, device) {
    start_next();
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { maker_.stop(); }

  /// The batch after it is begun only now, so no finished batch takes memory from it.
  std::optional<Table> next() {
    std::optional<Table> batch = making_.get();
    if (query_.options().profile != nullptr) *query_.options().profile = maker_.profile();
    if (batch) start_next();
    return batch;
  }

 private:
  void start_next() {
    making_ = std::async(std::launch::async, [this] { return maker_.next(); });
  }

  Query query_;
  BatchMaker maker_;
  std::future<std::optional<Table>> making_;
};

Scan::Scan() = default;
Scan::Scan(std::unique_ptr<State> state) : state_(std::move(state)) {}
Scan::Scan(Scan&&) noexcept = default;
Scan& Scan::operator=(Scan&&) noexcept = default;
Scan::~Scan() = default;

std::optional<Table> Scan::next() {
  // The end and an error both give back all that the scan holds.
  std::unique_ptr<State> state = std::move(state_);
  std::optional<Table> batch = state != nullptr ? state->next() : std::nullopt;
  if (batch) state_ = std::move(state);
  return batch;
}

namespace {

Scan start_scan(const Sources& sources, bool alone, const ReadOptions& options,
                const ScanOptions& limits) {
  for (const auto& [name, limit] : {std::pair{"batch_rows", limits.batch_rows},
                                    {"batch_bytes", limits.batch_bytes},
                                    {"memory_limit", limits.memory_limit}}) {
    if (limit && *limit <= 0) {
      throw std::invalid_argument(fmt::format("{} must be above 0, not {}", name, *limit));
    }
  }
  const DeviceId device = open_device_for(sources, options)->id();
  return Scan(std::make_unique<Scan::State>(sources, alone, options, limits, device));
}

}  // namespace

Scan scan(const Sources& sources, const ReadOptions& options, const ScanOptions& limits) {
  return start_scan(sources, false, options, limits);
}

Scan scan(const Source& source, const ReadOptions& options, const ScanOptions& limits) {
  return start_scan({source}, true, options, limits);
}

}  // namespace parquetry
