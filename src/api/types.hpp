// Arrow's types, for the command line and the binding.
#pragma once

#include "column/export.hpp"         // IWYU pragma: export
#include "format/data_type.hpp"      // IWYU pragma: export
#include "format/field.hpp"          // IWYU pragma: export
#include "format/import_schema.hpp"  // IWYU pragma: export
#include "format/limits.hpp"         // IWYU pragma: export
#include "format/shredding.hpp"      // IWYU pragma: export
