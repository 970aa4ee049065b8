#include "device/profiled_device.hpp"

#include <algorithm>
#include <chrono>

namespace parquetry {

ProfiledDevice::ProfiledDevice(DeviceId id, const ReadOptions& options,
                               std::shared_ptr<Account> account)
    : Device(id, options.stream), account_(std::move(account)), profile_(options.profile) {
  if (profile_ == nullptr) return;
  profile_->peak_bytes = 0;
  profile_->stages.clear();
}

Memory ProfiledDevice::allocate(size_t bytes) {
  Memory memory = account_->allocate(bytes);
  if (memory == nullptr && id().is_gpu()) {
    wait();  // frees the scratch that queued work was holding
    memory = account_->allocate(bytes);
  }
  const size_t held = account_->bytes_in_use();
  if (memory == nullptr) throw_out_of_memory(id(), bytes, held);
  if (profile_ != nullptr) {
    profile_->peak_bytes = std::max(profile_->peak_bytes, static_cast<int64_t>(held));
  }
  return memory;
}

void ProfiledDevice::step(const char* name, const std::function<void()>& work) {
  if (profile_ == nullptr || !profile_->detailed) return work();
  wait();
  const double charged_before = charged_;
  const auto start = std::chrono::steady_clock::now();
  work();
  wait();
  const std::chrono::duration<double, std::milli> whole = std::chrono::steady_clock::now() - start;
  const double own = whole.count() - (charged_ - charged_before);
  charged_ += own;

  auto& stages = profile_->stages;
  auto stage = std::ranges::find(stages, name, &ReadProfile::Stage::name);
  if (stage == stages.end()) stage = stages.insert(stage, {name});
  stage->milliseconds += own;
}

}  // namespace parquetry
