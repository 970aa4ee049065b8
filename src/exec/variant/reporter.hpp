// The host's side of a Report.
#pragma once

#include <functional>

#include "exec/variant/leaf_view.hpp"

namespace parquetry::variant {

struct Place {
  /// Without the column.
  ErrorLocation location;
  /// In its file.
  int64_t row = 0;
};

/// Tells where a row of the arrays comes from.
using RowPlace = std::function<Place(uint64_t row)>;

class Reporter {
 public:
  /// For one column at a time. The last two must outlive it.
  Reporter(Device& device, const std::string& column, const RowPlace& place_of)
      : device_(device), column_(column), place_of_(place_of) {}

  [[nodiscard]] Report* report() {
    static constexpr Report kFresh[1];
    if (report_.size() == 0) report_ = DeviceArray<Report>(device_, kFresh);
    return report_.data();
  }

  /// Waits for the kernels that were given the report, throws their fault, and gives their nulls.
  uint64_t wait() const {  // NOLINT(modernize-use-nodiscard)
    const Report found = report_.size() != 0 ? report_.download(device_)[0] : Report{};
    if (found.first_fault == Report::kClear) return found.nulls;
    Place place = place_of_(found.first_fault >> 8);
    place.location.column = column_;
    refuse(static_cast<Fault>(found.first_fault & 0xff), place.location, place.row);
  }

 private:
  Device& device_;
  const std::string& column_;
  const RowPlace& place_of_;
  DeviceArray<Report> report_;
};

}  // namespace parquetry::variant
