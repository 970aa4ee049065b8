// The host's memory, pooled so that a read seldom pays for page faults.
#pragma once

#include "device/account.hpp"

namespace parquetry {

Pool& host_pool();

/// An account of parquetry's own host memory.
std::shared_ptr<Account> open_host_account();

/// To be called before the heap grows by an amount that a file decides. The heap doesn't refuse
/// what the machine lacks, so this throws LimitError instead. It seldom costs more than an
/// addition.
void expect_heap_growth(size_t bytes);

/// Scratch for a host thread, whatever the read's device. Throws LimitError.
Memory allocate_on_host(size_t bytes);

}  // namespace parquetry
