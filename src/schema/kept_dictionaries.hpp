// ReadOptions::read_dictionary.
#pragma once

#include <span>

#include "footer/schema_tree.hpp"
#include "schema/field.hpp"

namespace parquetry {

/// Makes a dictionary of a string or binary field that has no extension type.
void keep_dictionary(Field& leaf);

/// Does so for the schema's leaves that `names` stand for, as in ReadOptions::columns. Returns at
/// once if there are none. Dataset does this by itself.
void keep_dictionaries(const SchemaTree& tree, std::span<const std::string> names, Schema& schema);

}  // namespace parquetry
