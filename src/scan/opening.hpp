// What read and scan do first.
#pragma once

#include "dataset/listing.hpp"

namespace parquetry {

/// The options' device, or that of the first GPU buffer. It also clears the options' profile.
inline std::unique_ptr<Device> open_device_for(std::span<const Source> sources,
                                               const ReadOptions& options) {
  if (options.profile != nullptr) *options.profile = {.detailed = options.profile->detailed};
  for (const Source& source : sources) {
    if (const auto* buffer = std::get_if<GpuBuffer>(&source))
      return open_device(options, buffer->data);
  }
  return open_device(options);
}

}  // namespace parquetry
