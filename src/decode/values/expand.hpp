// Makes room for nulls among values, on the host.
#pragma once

#include "decode/levels/nz_map.hpp"

namespace parquetry {

/// Copies the map's taken values, which lie side by side, to its slots. Null slots get zeros. It
/// may read kSlackAfter bytes past the values. kWidth is 1, 2, 4, 8 or 16.
template <size_t kWidth>
void expand_values(const uint8_t* values, const NzMap& map, uint8_t* slots);

}  // namespace parquetry
