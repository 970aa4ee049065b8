// Bit unpacking for the host.
#pragma once

#include "base/lanes/portable.hpp"

namespace parquetry {

/// So many values of any width fill whole bytes.
inline constexpr uint32_t kUnpackGroup = 8;
inline constexpr uint32_t kFillGroup = 32;

/// Unpacks groups of values of up to 32 bits. It may read 32 bytes from the start of each group.
void unpack_groups(const uint8_t* bytes, uint32_t width, uint32_t groups, uint32_t* values);

/// The same, but a value above `most` becomes that. False if there was one.
bool unpack_groups_up_to(const uint8_t* bytes, uint32_t width, uint32_t groups, uint32_t* values,
                         uint32_t most);

}  // namespace parquetry
