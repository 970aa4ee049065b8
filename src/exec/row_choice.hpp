// The rows that a step gives, as the device and the host each need to know them.
#pragma once

#include "decode/pages/stored_page.hpp"
#include "device/device.hpp"
#include "plan/step_range.hpp"

namespace parquetry {

class RowChoice {
 public:
  /// The rows of `ranges` that are set in `matches` and `given` but not in `deleted`, where those
  /// are not null. Only `given` is in host memory. With any mask, it waits for the device. The
  /// ranges must outlive it.
  RowChoice(Device& device, std::span<const StepRange> ranges, const uint32_t* matches = nullptr,
            const RowMask* given = nullptr, const uint32_t* deleted = nullptr);

  [[nodiscard]] const RowSelection& selection() const { return selection_; }
  [[nodiscard]] int64_t count() const { return count_; }

  /// Whether these rows may hold a chosen one. It is exact after download_mask().
  [[nodiscard]] bool any(int64_t begin, int64_t end) const;
  void download_mask(Device& device);

  /// For a choice that was made with a mask: leaves out all but its first rows.
  void keep_first(Device& device, int64_t count);
  /// For such a choice: the index of each of its rows among the rows of all ranges.
  [[nodiscard]] DeviceArray<uint64_t> among_tested(Device& device) const;

 private:
  std::span<const StepRange> ranges_;
  RowSelection selection_;
  int64_t count_ = 0;
  DeviceArray<uint32_t> mask_;
  /// For each block of the mask and the end: the chosen rows before it. Empty if only the ranges
  /// choose.
  HostVector<int64_t> before_;
  HostArray<uint32_t> words_;
};

}  // namespace parquetry
