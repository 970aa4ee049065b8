// Finds a file's footer and fetches it.
#pragma once

#include "format/footer.hpp"
#include "io/input.hpp"
#include "parquetry/keys.hpp"

namespace parquetry {

/// It holds the footer of some 500 chunks, and costs little more than a small read.
inline constexpr int64_t kTailSize = 64 << 10;

/// The first read takes `tail_size` bytes from the end. Throws CorruptFileError, UnsupportedError
/// or LimitError, which don't name the file.
Footer read_footer(const Input& input, int64_t tail_size = kTailSize,
                   const Decryption& decryption = {});
/// The same. If it throws, `footer` keeps what came before the fault, with row groups unchecked.
void fill_footer(Footer& footer, const Input& input, int64_t tail_size = kTailSize,
                 const Decryption& decryption = {});

}  // namespace parquetry
