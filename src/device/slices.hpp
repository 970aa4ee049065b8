// Cuts large copies into slices for the host's threads.
#pragma once

#include <oneapi/tbb/parallel_for.h>

#include "device/device.hpp"

namespace parquetry {

inline std::vector<Parcel> cut_into_parcels(uint8_t* target, size_t bytes) {
  std::vector<Parcel> parcels;
  for (size_t offset = 0; offset < bytes; offset += Parcel::kBestSize) {
    parcels.push_back({target + offset, lesser(Parcel::kBestSize, bytes - offset)});
  }
  return parcels;
}

/// Calls work(offset, size) for each slice of `bytes`, on the host's threads if there are many.
template <size_t kSlice = Parcel::kBestSize, class Work>
void for_each_slice(size_t bytes, const Work& work) {
  if (bytes == 0) return;
  if (bytes <= 2 * kSlice) return work(size_t{0}, bytes);
  tbb::parallel_for(size_t{0}, bytes, kSlice,
                    [&](size_t offset) { work(offset, lesser(kSlice, bytes - offset)); });
}

}  // namespace parquetry
