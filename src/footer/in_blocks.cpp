#include "footer/in_blocks.hpp"

#include <atomic>
#include <mutex>

#include "parquetry/error.hpp"

namespace parquetry {

void in_blocks(size_t count, size_t block, const RangeWork& work) {
  if (count < 4 * block) return work(0, count);
  std::mutex mutex;
  std::atomic<size_t> first_failed = count;
  std::exception_ptr error;
  for_ranges(count, block, [&](size_t begin, size_t end) {
    try {
      if (begin < first_failed) work(begin, end);
    } catch (const ParquetError&) {
      const std::lock_guard lock(mutex);
      if (begin > first_failed) return;
      first_failed = begin;
      error = std::current_exception();
    }
  });
  if (error) std::rethrow_exception(error);
}

}  // namespace parquetry
