// What the host's steps over one wave share.
#pragma once

#include <vector>

#include "device/device.hpp"
#include "wave/work_lists.hpp"

namespace parquetry {

struct WaveRun {
  Device& device;
  Wave wave;
  /// In work items.
  ListSums lists;
  /// What the wave's pointers point into.
  std::vector<Memory> scratch;

  template <class T>
  T* keep(const DeviceArray<T>& array) {
    scratch.push_back(array.memory());
    return array.data();
  }

  template <class T>
  T* allocate(size_t count) {
    return keep(DeviceArray<T>(device, count));
  }

  template <class T>
  T* zeroed(size_t count) {
    return keep(DeviceArray<T>::zeroed(device, count));
  }
};

}  // namespace parquetry
