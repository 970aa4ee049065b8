// Host memory that a GPU fills by itself, with no copy by the host's threads.
#pragma once

#include "base/pool.hpp"

namespace parquetry {

/// It has at most a share of the machine's memory, and gives back what stays idle for some seconds.
std::unique_ptr<Pool> make_pinned_pool(int ordinal);

}  // namespace parquetry
