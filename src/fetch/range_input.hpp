// A RangeSource as an Input.
#pragma once

#include "fetch/input.hpp"

namespace parquetry {

std::unique_ptr<Input> open_range_input(const RangeSource& source);

}  // namespace parquetry
