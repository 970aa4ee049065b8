#pragma once

#include <type_traits>
#include <utility>

#include "parquetry/arrow_abi.h"

namespace parquetry {

/// Holds one of the structs of arrow_abi.h, and releases it unless it was moved out.
template <class Struct>
class ArrowHandle {
 public:
  ArrowHandle() = default;
  explicit ArrowHandle(const Struct& value) : value_(value) {}
  ArrowHandle(ArrowHandle&& other) noexcept : value_(other.take()) {}
  ArrowHandle& operator=(ArrowHandle&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~ArrowHandle() {
    if constexpr (std::is_same_v<Struct, ArrowDeviceArray>) {
      if (value_.array.release != nullptr) value_.array.release(&value_.array);
    } else {
      if (value_.release != nullptr) value_.release(&value_);
    }
  }

  [[nodiscard]] Struct* get() { return &value_; }
  const Struct& operator*() const { return value_; }
  const Struct* operator->() const { return &value_; }

  /// Leaves releasing to the caller.
  [[nodiscard]] Struct take() { return std::exchange(value_, {}); }

 private:
  Struct value_{};
};

}  // namespace parquetry
