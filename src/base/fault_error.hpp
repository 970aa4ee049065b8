#pragma once

#include "base/fault.hpp"
#include "parquetry/error.hpp"

namespace parquetry {

/// A value in a page that its column's type can't hold.
class ValueLimitError : public LimitError {
 public:
  ValueLimitError(Fault fault, const ErrorLocation& location)
      : LimitError(describe(fault), location), fault_(fault) {}

  [[nodiscard]] Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

}  // namespace parquetry
