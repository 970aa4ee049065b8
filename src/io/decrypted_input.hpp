// An encrypted file as an Input whose pages are plain.
//
// Each page keeps its place, so the footer's and the indexes' offsets hold: its body moves to its
// end, and a padded header takes up what the nonces and tags did. The host's threads thus decrypt
// as they fill an upload's slices, and no decoder knows of encryption.
#pragma once

#include "format/page_header.hpp"
#include "io/fetch.hpp"
#include "io/prefetcher.hpp"

namespace parquetry {

/// Gives the input itself if the footer has no encrypted chunk whose key is known. The footer's
/// bytes must outlive the result.
std::unique_ptr<Input> decrypting(std::unique_ptr<Input> input, const Footer& footer);

/// Of a page in an encrypted chunk of such an input, without decrypting its body. `number` is its
/// place among the chunk's pages.
PageHeader decrypted_header(const Input& input, int64_t offset, uint32_t number);

/// The bytes of the module at the start of `room`; none if it doesn't fit there.
std::vector<uint8_t> read_module(const Input& input, ByteRange room, int64_t likely_size);

/// Slices of the `size` bytes at `copy`, to which the extents go. They hold whole pages, as only
/// those can be authenticated. The bytes of remote files are fetched into `held`.
std::vector<StagingSlice> cut_between_pages(const Input& input,
                                            std::span<const Fetch::Extent> extents, uint8_t* copy,
                                            size_t size, Prefetcher& held);

}  // namespace parquetry
