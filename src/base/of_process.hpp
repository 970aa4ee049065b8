#pragma once

#include <atomic>
#include <memory>

#include "base/fork.hpp"

namespace parquetry {

/// The process's one T, which is never destroyed. A forked child makes its own.
template <class T>
T& of_process() {
  struct Owned {
    ForkGuard fork_guard;
    T object;
  };
  static std::atomic<Owned*> current = nullptr;
  Owned* seen = current;
  if (seen != nullptr && !seen->fork_guard.is_inherited()) return seen->object;
  auto fresh = std::make_unique<Owned>();
  return (current.compare_exchange_strong(seen, fresh.get()) ? fresh.release() : seen)->object;
}

}  // namespace parquetry
