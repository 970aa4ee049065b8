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

/// Null unless the sources are one file.
inline std::unique_ptr<Input> open_if_one(std::span<const Source> sources,
                                          const ReadOptions& options) {
  return sources.size() == 1 ? open_if_one_file(sources[0], options.stream) : nullptr;
}

}  // namespace parquetry
