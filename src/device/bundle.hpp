// Several small arrays that go to the device in one copy.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "device/device.hpp"

namespace parquetry {

class Bundle {
 public:
  template <class T>
  struct Part {
    size_t offset;
    size_t count;
  };

  /// Adds zeros, which may be changed once all parts are added.
  template <class T>
  Part<T> add(size_t count) {
    const Part<T> part{bytes_.size(), count};
    bytes_.insert(bytes_.end(), round_up(count * sizeof(T), alignof(std::max_align_t)), 0);
    return part;
  }

  template <class Values>
  auto add(const Values& values) {
    const auto part = add<typename Values::value_type>(values.size());
    std::ranges::copy(values, on_host(part).begin());
    return part;
  }

  template <class T>
  std::span<T> on_host(Part<T> part) {
    return {reinterpret_cast<T*>(bytes_.data() + part.offset), part.count};
  }

  void upload(Device& device) { memory_ = DeviceArray<uint8_t>(device, bytes_).memory(); }

  /// After the upload.
  template <class T>
  [[nodiscard]] DeviceArray<T> on_device(Part<T> part) const {
    return {Memory(memory_, memory_.get() + part.offset), part.count};
  }

 private:
  std::vector<uint8_t> bytes_;
  Memory memory_;
};

}  // namespace parquetry
