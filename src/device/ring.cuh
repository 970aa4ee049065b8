// The way from the host's threads to a GPU, through pinned memory.
#pragma once

#include "device/gpu_state.cuh"

namespace parquetry {

/// Device::deliver, after the work queued on `stream`. The bytes have arrived when this returns.
void deliver_through_ring(GpuState& gpu, cudaStream_t stream, std::span<const Parcel> parcels,
                          const PackParcel& pack, const DeliveryWatch& watch);

}  // namespace parquetry
