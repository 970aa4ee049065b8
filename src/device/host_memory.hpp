// The host's memory, pooled so that a read seldom pays for page faults.
#pragma once

#include "device/account.hpp"

namespace parquetry {

Pool& host_pool();

/// An account of parquetry's own host memory.
std::shared_ptr<Account> open_host_account();

/// Scratch for a host thread, whatever the read's device. Throws LimitError.
Memory allocate_on_host(size_t bytes);

}  // namespace parquetry
