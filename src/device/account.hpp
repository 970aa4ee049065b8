// One read's memory: how much it holds, and when what it drops may be used again.
#pragma once

#include "device/device.hpp"
#include "device/pool.hpp"

namespace parquetry {

/// Whether a device's work may still be running when the call that asked for it has returned.
enum class Work : uint8_t { kImmediate, kQueued };

/// The Memory that an account gave keeps it alive, and any thread may drop that.
class Account : public std::enable_shared_from_this<Account> {
 public:
  virtual ~Account() = default;

  /// Null if there isn't enough memory.
  virtual Memory allocate(size_t bytes) = 0;
  /// The read's queued work has finished.
  virtual void settle() noexcept = 0;
  /// The read's work has finished for good.
  virtual void close() noexcept = 0;

  [[nodiscard]] size_t bytes_in_use() const { return in_use_; }

 protected:
  std::atomic<size_t> in_use_ = 0;
};

std::shared_ptr<Account> open_account(Pool& pool, Work work);
std::shared_ptr<Account> open_account(std::shared_ptr<Allocator> allocator, Stream stream,
                                      Work work);

/// Holds what `allocate` gives until it is dropped and the branch's work has finished.
std::shared_ptr<Account> open_branch_account(std::function<Memory(size_t bytes)> allocate);

/// False under AddressSanitizer and with PARQUETRY_POOL=0: a checker sees a stray access only if
/// each allocation is its own.
bool pooling_enabled();

/// Throws the LimitError for an allocation that failed.
[[noreturn]] void throw_out_of_memory(DeviceId device, size_t wanted, size_t held);

}  // namespace parquetry
