// Working without the GIL, and still hearing of Ctrl-C.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>

namespace parquetry::python {

/// As nb::gil_scoped_release, which aborts the process if a daemon thread's call returns while the
/// interpreter exits.
class GilReleased {
 public:
  GilReleased() : state_(PyEval_SaveThread()) {}
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased();

 private:
  PyThreadState* state_;
};

/// A checkpoint for one call, which runs Python's signal handlers and throws what they raise. Only
/// a long call on the main thread takes the GIL for that.
std::function<void()> signal_check();

}  // namespace parquetry::python
