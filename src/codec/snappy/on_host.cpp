#include "codec/snappy/on_host.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "codec/snappy/format.hpp"

namespace parquetry {
namespace {

using chain::Element;
using chain::SnappyFormat;

constexpr size_t kLongestHead = 5;
/// Of a copy, and of a literal whose tag has its size.
constexpr size_t kLongestShort = 64;
/// Short elements are moved in whole blocks, as the next one overwrites what is too much.
constexpr size_t kBlock = 32;
/// What a short element may read and write in that way.
constexpr ptrdiff_t kMargin = kLongestShort + kBlock;

/// What a tag says of its element.
struct Tag {
  uint8_t size;
  uint8_t offset_high;
  /// Of the two bytes after the tag.
  uint16_t offset_mask;
  /// Nearer copies overlap within a block. No offset is enough for an element that isn't short.
  uint32_t least_offset;
};

constexpr Tag describe(uint32_t tag) {
  const uint32_t field = tag / 4;
  const auto copy = [](uint32_t size, uint32_t high, uint16_t mask) {
    return Tag{static_cast<uint8_t>(size), static_cast<uint8_t>(high), mask,
               std::min<uint32_t>(size, kBlock)};
  };
  if (tag % 4 == SnappyFormat::kLiterals) {
    const bool is_short = field < SnappyFormat::kFirstLongField;
    return {static_cast<uint8_t>(field + 1), 0, 0, is_short ? 0 : UINT32_MAX};
  }
  if (tag % 4 == SnappyFormat::kNearCopy) return copy(4 + field % 8, field / 8, UINT8_MAX);
  if (tag % 4 == SnappyFormat::kFarCopy) return {0, 0, 0, UINT32_MAX};
  return copy(field + 1, 0, UINT16_MAX);
}

constexpr auto kTags = [] {
  std::array<Tag, 256> tags{};
  for (uint32_t tag = 0; tag < tags.size(); ++tag) tags[tag] = describe(tag);
  return tags;
}();

/// It loads all before it stores any, as a load that spans a fresh store must wait for that.
void move_block(uint8_t* to, const uint8_t* from) {
  uint8_t __attribute__((vector_size(kBlock / 2))) low, high;
  std::memcpy(&low, from, sizeof(low));
  std::memcpy(&high, from + sizeof(low), sizeof(high));
  std::memcpy(to, &low, sizeof(low));
  std::memcpy(to + sizeof(low), &high, sizeof(high));
}

/// A copy from within a block's distance, which repeats those bytes. They are loaded only once.
void repeat_bytes(uint8_t* to, size_t period, size_t size) {
  uint64_t words[kBlock / sizeof(uint64_t)];
  std::memcpy(words, to - period, kBlock);
  size_t step = period;
  if (period <= sizeof(uint64_t)) {
    words[0] &= ~uint64_t{0} >> (64 - 8 * period);
    for (size_t filled = period; filled < sizeof(uint64_t); filled *= 2) {
      words[0] |= words[0] << 8 * filled;
    }
    constexpr uint8_t kWholePeriods[] = {0, 8, 8, 6, 8, 5, 6, 7, 8};
    step = kWholePeriods[period];
  }
  for (size_t at = 0; at < size; at += step) std::memcpy(to + at, words, kBlock);
}

class Decompressor {
 public:
  Decompressor(std::span<const uint8_t> elements, std::span<uint8_t> target)
      : in_(elements.data()),
        in_end_(in_ + elements.size()),
        begin_(target.data()),
        out_(begin_),
        out_end_(begin_ + target.size()) {}

  bool run() {
    while (in_ != in_end_) {
      if (in_end_ - in_ > kMargin && out_end_ - out_ > kMargin) take_short_elements();
      if (!take_element()) return false;
    }
    return out_ == out_end_;
  }

 private:
  /// Up to a margin, or to an element that is long, overlapping or bad.
  void take_short_elements() {
    const uint8_t* const in_limit = in_end_ - kMargin;
    const uint8_t* const out_limit = out_end_ - kMargin;
    for (size_t byte = *in_; in_ < in_limit && out_ < out_limit;) {
      const Tag tag = kTags[byte];
      const size_t offset = (load_u32(in_ + 1) & tag.offset_mask) | size_t{tag.offset_high} << 8;
      if (offset < tag.least_offset || offset > static_cast<size_t>(out_ - begin_)) return;

      // Literals and copies come in no pattern, so both are worked out and then one is chosen. The
      // empty statement keeps the compiler from making a branch of that.
      const size_t kind = byte % 4;
      const uint8_t* literal = in_ + 1;
      const uint8_t* copied = out_ - offset;
      const uint8_t* after_literal = in_ + byte / 4 + 2;
      const uint8_t* after_copy = in_ + kind + 1;
      size_t tag_after_literal = *after_literal;
      size_t tag_after_copy = *after_copy;
      asm(""
          : "+r"(literal), "+r"(copied), "+r"(after_literal), "+r"(after_copy),
            "+r"(tag_after_literal), "+r"(tag_after_copy));
      const bool is_literal = __builtin_expect_with_probability(kind, 0, 0.5) == 0;
      const uint8_t* from = is_literal ? literal : copied;
      in_ = is_literal ? after_literal : after_copy;
      byte = is_literal ? tag_after_literal : tag_after_copy;

      move_block(out_, from);
      if (tag.size > kBlock) move_block(out_ + kBlock, from + kBlock);
      out_ += tag.size;
    }
  }

  bool take_element() {
    const auto left = static_cast<size_t>(in_end_ - in_);
    uint8_t padded[kLongestHead] = {};
    if (left < kLongestHead) std::copy_n(in_, left, padded);
    const Element element =
        SnappyFormat::read({left < kLongestHead ? padded : in_, kLongestHead}, 0, 0);
    const ptrdiff_t room = out_end_ - out_;
    if (element.next > left || element.size() > room) return false;
    if (element.copy_size == 0) {
      std::memcpy(out_, in_ + element.literal_at, element.literal_size);
    } else if (element.offset == 0 || element.offset > out_ - begin_) {
      return false;
    } else if (room > kMargin && element.offset < kBlock) {
      repeat_bytes(out_, element.offset, element.copy_size);
    } else {
      const uint8_t* from = out_ - element.offset;
      for (size_t i = 0; i < element.copy_size; ++i) out_[i] = from[i];
    }
    in_ += element.next;
    out_ += element.size();
    return true;
  }

  const uint8_t* in_;
  const uint8_t* in_end_;
  uint8_t* begin_;
  uint8_t* out_;
  uint8_t* out_end_;
};

}  // namespace

Fault decompress_snappy(std::span<const uint8_t> stored, std::span<uint8_t> target) {
  const chain::Header header =
      SnappyFormat::header({stored.data(), static_cast<uint32_t>(stored.size())});
  if (header.size == chain::kNowhere) return Fault::kCompressedStream;
  if (header.output_size != target.size()) return Fault::kDecompressedSize;
  return Decompressor(stored.subspan(header.size), target).run() ? Fault::kNone
                                                                 : Fault::kCompressedStream;
}

}  // namespace parquetry
