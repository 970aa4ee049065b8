// The names that the format gives its types, codecs and encodings.
#pragma once

#include <string>

#include "format/schema_tree.hpp"

namespace parquetry {

/// A value that the format doesn't define is named "UNKNOWN(n)".
std::string name_of(PhysicalType type);
std::string name_of(Codec codec);
std::string name_of(Edges edges);
std::string name_of(Encoding encoding);
/// With its parameters: "DECIMAL(15, 2)". Empty if there is no annotation.
std::string name_of(const Annotation& type);

}  // namespace parquetry
