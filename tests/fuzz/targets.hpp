// Each target takes one input, whose parts it names here. seeds.py writes such inputs.
#pragma once

#include <span>

#include "format/format.hpp"
#include "fuzz.hpp"

namespace parquetry::fuzz {

/// A FileMetaData.
void fuzz_footer(Parts input);
/// A FileMetaData with no key-values, and an Arrow message.
void fuzz_arrow_schema(Parts input);

/// A selection, a column, the chunk's entries, codec and pages, and its bytes.
void fuzz_page_headers(Parts input);
/// A selection, a column, and for each page its form and entries, repetition levels, definition
/// levels and values.
void fuzz_decoder(Parts input, std::span<const PhysicalType> types,
                  std::span<const Encoding> encodings);

/// Pages, each with its form and size in front.
void fuzz_codec(Parts input, Codec codec);

/// A Variant's metadata and value.
void fuzz_variant_value(Parts input);
/// A selection, the pages and the FileMetaData of a file with a Variant "v", and paths with types.
void fuzz_variant(Parts input);

/// A selection, further options, a file's pages and indexes, and a FileMetaData for each file.
void fuzz_read(Parts input);

/// A selection, whether to filter, and a whole file, all of whose keys are one known key.
void fuzz_encrypted(Parts input);
/// A box, and a geometry.
void fuzz_wkb(Parts input);

}  // namespace parquetry::fuzz
