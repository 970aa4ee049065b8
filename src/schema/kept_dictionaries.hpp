// ReadOptions::read_dictionary.
#pragma once

#include <span>

#include "footer/schema_tree.hpp"
#include "schema/field.hpp"

namespace parquetry {

/// Makes dictionaries of the schema's string and binary leaves at or under the `names`, which are
/// as in ReadOptions::columns. Returns at once if there are none. Dataset does this by itself.
void keep_dictionaries(const SchemaTree& tree, std::span<const std::string> names, Schema& schema);

}  // namespace parquetry
