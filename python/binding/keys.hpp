// Keys from a Python function.
#pragma once

#include <nanobind/nanobind.h>

#include "parquetry/options.hpp"

namespace parquetry::python {

void bind_keys(nanobind::module_& module, nanobind::class_<ReadOptions>& options);

}  // namespace parquetry::python
