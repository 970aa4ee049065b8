#include <fmt/format.h>

#include <stdexcept>

#include "parquetry/parquetry.hpp"
#include "scan/batch_maker.hpp"
#include "scan/opening.hpp"

namespace parquetry {

class Scan::State {
 public:
  State(const Sources& sources, const ReadOptions& options, const ScanOptions& limits,
        DeviceId device)
      : query_(sources, open_if_one(sources, options), options), maker_(query_, limits, device) {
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

Scan scan(const Sources& sources, const ReadOptions& options, const ScanOptions& limits) {
  for (const auto& [name, limit] : {std::pair{"batch_rows", limits.batch_rows},
                                    {"batch_bytes", limits.batch_bytes},
                                    {"memory_limit", limits.memory_limit}}) {
    if (limit && *limit <= 0) {
      throw std::invalid_argument(fmt::format("{} must be above 0, not {}", name, *limit));
    }
  }
  const DeviceId device = open_device_for(sources, options)->id();
  return Scan(std::make_unique<Scan::State>(sources, options, limits, device));
}

Scan scan(const Source& source, const ReadOptions& options, const ScanOptions& limits) {
  return scan(Sources{source}, options, limits);
}

}  // namespace parquetry
