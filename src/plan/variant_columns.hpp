// Whole Variant columns. One comes as it is stored if all files shred it alike, and else
// unshredded.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "format/field.hpp"

namespace parquetry {

/// Gives each shredded Variant that can't come as it is stored the fields of an unshredded one. If
/// there is any, it gives the forms as they were. The fields have their members. `wanted` is the
/// caller's schema, or null. With `always`, only that schema keeps a Variant shredded. Throws
/// UnsupportedError if it asks for other shredding than a file has.
std::vector<Schema> plan_unshredding(std::span<Schema> forms, std::span<const std::string> files,
                                     const Schema* wanted, bool always);

/// Takes a form's fields from before that call, and after it and any later change of their types.
/// Gives the latter their shredded fields back, which makes them the ones to decode.
void restore_shredding(std::span<const Field> before, std::span<Field> after);

}  // namespace parquetry
