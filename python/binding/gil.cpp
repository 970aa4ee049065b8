#include "gil.hpp"

#include <unistd.h>

#include <chrono>

namespace parquetry::python {

GilReleased::~GilReleased() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // Before 3.14, Python ends the thread by unwinding it. Since then it waits as this does.
    for (;;) pause();
  }
}

std::function<void()> signal_check() {
  using Clock = std::chrono::steady_clock;
  // Beside a busy Python thread, taking the GIL costs 5 ms.
  constexpr std::chrono::milliseconds kInterval{100};
  return [kInterval, due = Clock::now() + kInterval]() mutable {
    if (Clock::now() < due) return;
    if (gettid() == getpid()) {
      const nanobind::gil_scoped_acquire gil;
      if (PyErr_CheckSignals() != 0) nanobind::raise_python_error();
    }
    due = Clock::now() + kInterval;
  };
}

}  // namespace parquetry::python
