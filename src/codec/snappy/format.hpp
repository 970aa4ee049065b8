// Snappy's raw format, as a chain of elements (chain/element.hpp).
#pragma once

#include "codec/chain/element.hpp"

namespace parquetry::chain {

struct SnappyFormat {
  static constexpr bool kPairs = false;
  static constexpr bool kInPieces = true;

  // An element's kind is its tag's two low bits.
  static constexpr uint32_t kLiterals = 0;
  static constexpr uint32_t kNearCopy = 1;
  static constexpr uint32_t kFarCopy = 3;
  /// From this value up, a literal tag's field says how many bytes hold the length.
  static constexpr uint32_t kFirstLongField = 60;

  /// The output's size, as a varint of 32 bits.
  static PQ_INLINE Header header(Bytes bytes) {
    uint64_t size = 0;
    for (uint32_t at = 0; at < min_of(bytes.size, 5U); ++at) {
      const uint32_t byte = load(bytes.data + at);
      size |= uint64_t{byte & 0x7f} << 7 * at;
      if (byte < 0x80 && size < kNowhere) return {at + 1, static_cast<uint32_t>(size)};
      if (byte < 0x80) break;
    }
    return {kNowhere};
  }

  /// Works on a word's four bytes at once; the compiler shares that among the four calls.
  static PQ_INLINE Glance glance(const uint32_t* words, uint32_t index, Bytes /*bytes*/,
                                 uint32_t /*at*/) {
    constexpr uint32_t kEach = 0x01010101;
    const uint32_t tags = words[index / 4];
    const uint32_t low = tags & kEach;
    const uint32_t high = tags >> 1 & kEach;
    const uint32_t near = low & ~high;
    const uint32_t fields = tags >> 2 & 63 * kEach;
    const uint32_t literal_fields = fields & ~((low | high) * 0xff);
    const uint32_t known =
        ~(((literal_fields + (64 - kFirstLongField) * kEach) >> 6 & kEach) * 0xff);
    const uint32_t inputs = literal_fields + 2 * kEach + high + 2 * (low & high);
    const uint32_t outputs = (fields & ~(near * 0x38)) + kEach + 3 * near;
    return {byte_of(inputs & known, index % 4), byte_of(outputs & known, index % 4)};
  }

  static PQ_INLINE Element read(Bytes bytes, uint32_t at, uint32_t /*limit*/) {
    const uint32_t word = load_u32(bytes.data + at);
    const uint32_t kind = word & 3;
    const uint32_t field = word >> 2 & 63;
    const uint32_t literal_size = kind == kLiterals ? field + 1 : 0;
    const uint32_t near_offset = (word & 0xe0) << 3 | byte_of(word, 1);
    Element element{.next = at + 1 + kind + literal_size,
                    .literal_at = at + 1,
                    .literal_size = literal_size,
                    .copy_size = (kind == kNearCopy ? 4 + field % 8 : field + 1) - literal_size,
                    .offset = kind == kNearCopy ? near_offset : word >> 8 & 0xffff};
    if (kind == kFarCopy || literal_size > kFirstLongField) {
      element = read_long(load_u32(bytes.data + at + 1), at, kind, field);
    }
    return element;
  }

 private:
  static PQ_INLINE Element read_long(uint32_t operand, uint32_t at, uint32_t kind, uint32_t field) {
    if (kind == kFarCopy) return {.next = at + 5, .copy_size = field + 1, .offset = operand};
    const uint32_t length_bytes = field - kFirstLongField + 1;
    const uint32_t length = operand & low_bits(8 * length_bytes);
    const uint32_t literal_at = at + 1 + length_bytes;
    if (uint64_t{literal_at} + length >= 1U << 31) return {};
    return {.next = literal_at + length + 1, .literal_at = literal_at, .literal_size = length + 1};
  }
};

}  // namespace parquetry::chain
