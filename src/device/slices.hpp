// Cuts large copies into slices for the host's threads.
#pragma once

#include "device/device.hpp"
#include "device/host_threads.hpp"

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
  for_indices(divide_up(bytes, kSlice),
              [&](size_t slice) { work(slice * kSlice, lesser(kSlice, bytes - slice * kSlice)); });
}

}  // namespace parquetry
