// Using Python from threads that aren't Python's, up to and beyond the interpreter's exit.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "gil.hpp"

namespace parquetry::python {

namespace nb = nanobind;

/// Holds the GIL, on any thread. The interpreter's exit waits for it. Once that exit has begun it
/// is false, and holds nothing.
class InPython {
 public:
  InPython();
  InPython(const InPython&) = delete;
  InPython& operator=(const InPython&) = delete;
  ~InPython();

  explicit operator bool() const { return gil_.has_value(); }

 private:
  std::optional<nb::gil_scoped_acquire> gil_;
};

/// Lets go of the GIL if this thread holds it. Whoever waits for a scan needs one, as the scan's
/// threads may be waiting for the GIL.
class OutOfPython {
 public:
  OutOfPython();

 private:
  std::optional<GilReleased> released_;
};

/// Keeps an object alive, and may be dropped on any thread at any time. That never waits for the
/// GIL: without it, the object is left to the main thread or to the next release_dropped().
using Kept = std::shared_ptr<const void>;
Kept keep(nb::object object);

/// Carries a Python exception, to become the cause of a read's error.
class PythonFailure : public std::runtime_error {
 public:
  PythonFailure(const std::string& text, nb::object cause)
      : std::runtime_error(text), cause_(cause), keeper_(keep(std::move(cause))) {}

  [[nodiscard]] nb::handle cause() const { return cause_; }

 private:
  nb::handle cause_;
  Kept keeper_;
};

/// Needs the GIL.
void release_dropped() noexcept;

/// Once, at import.
void watch_interpreter();

}  // namespace parquetry::python
