// Several small arrays that go to the device in one copy.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>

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
    return {add_bytes(nullptr, count * sizeof(T)), count};
  }

  /// The values are read once all parts are added.
  template <class Values>
  auto add(const Values& values) {
    using T = typename Values::value_type;
    return Part<T>{add_bytes(values.data(), values.size() * sizeof(T)), values.size()};
  }

  template <class T>
  std::span<T> on_host(Part<T> part) {
    return {reinterpret_cast<T*>(gathered().data() + part.offset), part.count};
  }

  void upload(Device& device) { memory_ = DeviceArray<uint8_t>(device, gathered()).memory(); }

  /// After the upload.
  template <class T>
  [[nodiscard]] DeviceArray<T> on_device(Part<T> part) const {
    return {Memory(memory_, memory_.get() + part.offset), part.count};
  }

 private:
  struct Piece {
    const void* values;
    size_t size;
  };

  static size_t padded(size_t size) { return round_up(size, alignof(std::max_align_t)); }

  size_t add_bytes(const void* values, size_t size) {
    pieces_.push_back({values, size});
    size_ += padded(size);
    return size_ - padded(size);
  }

  const HostArray<uint8_t>& gathered() {
    if (bytes_.data() != nullptr) return bytes_;
    bytes_ = HostArray<uint8_t>(size_);
    uint8_t* next = bytes_.data();
    for (const Piece& piece : pieces_) {
      const size_t copied = piece.values == nullptr ? 0 : piece.size;
      copy_on_host(next, piece.values, copied);
      std::memset(next + copied, 0, padded(piece.size) - copied);
      next += padded(piece.size);
    }
    return bytes_;
  }

  std::vector<Piece> pieces_;
  size_t size_ = 0;
  HostArray<uint8_t> bytes_;
  Memory memory_;
};

}  // namespace parquetry
