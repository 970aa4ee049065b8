#include "io/page_walk.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "io/decrypted_input.hpp"

namespace parquetry {

PageWalk::PageWalk(const Input& input, const Footer& footer, int64_t group, uint32_t column)
    : input_(input),
      footer_(footer),
      group_(group),
      column_(column),
      range_(in_file(input.name(), [&] { return locate_chunk(footer, group, column); })),
      offset_(range_.offset) {}

WalkedPage PageWalk::next() {
  // Copying a small page costs less than another call, but a remote file may not hold it yet.
  constexpr int64_t kSmallPage = 2 << 10;
  constexpr int64_t kManyHeaders = 32 << 10;

  const WalkedPage page{offset_, number_, header_at(offset_, number_)};
  if (page.header.type != PageType::kDictionary) {
    if (page.header.num_values > range_.num_values - num_values_)
      refuse(number_, Fault::kExtraValues);
    num_values_ += page.header.num_values;
  }
  const bool small = page.end() - offset_ < kSmallPage && !input_.is_remote();
  read_size_ = small ? kManyHeaders : kUsualHeaderSize;
  offset_ = page.end();
  ++number_;
  if (done() || !small) buffer_ = {};
  return page;
}

PageHeader PageWalk::header_at(int64_t offset, uint32_t number) {
  const int64_t left = range_.offset + range_.size - offset;
  if (left <= 0) refuse(number, Fault::kMissingPages);
  if (footer_.row_groups[group_].chunks[column_].encrypted)
    return decrypted_header(input_, offset, number);

  PageHeader header;
  const auto parse = [&] {
    const int64_t skipped = offset - buffer_offset_;
    return skipped >= 0 && skipped < std::ssize(buffer_) &&
           parse_page_header(buffer_.data() + skipped, buffer_.size() - skipped, header);
  };
  // Statistics may make a header long.
  for (int64_t size = 0; !parse();) {
    if (size == left || size > INT32_MAX / 16) refuse(number, Fault::kPageHeader);
    size = std::min(std::max(read_size_, size * 16), left);
    HostArray<uint8_t> bytes(size);
    input_.read(offset, bytes);
    buffer_ = std::move(bytes);
    buffer_offset_ = offset;
  }
  if (int64_t{header.header_size} + header.compressed_size > left) refuse(number, Fault::kPageSize);
  return header;
}

void PageWalk::refuse(uint32_t page, Fault fault) const {
  ErrorLocation chunk = chunk_location(footer_, group_, column_);
  chunk.file = input_.name();
  refuse_page(chunk, page, fault);
}

}  // namespace parquetry
