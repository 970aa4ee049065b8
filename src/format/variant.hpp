// The Variant binary encoding, for both devices. Each part is checked as it is read. After a fault,
// what a call gives is empty, and so still in bounds.
#pragma once

#include <optional>

#include "base/lanes/loads.hpp"
#include "parquetry/error.hpp"

namespace parquetry::variant {

/// The format's primitive types, by their IDs, and then its containers.
enum class Type : uint8_t {
  kNull,
  kTrue,
  kFalse,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kDecimal4,
  kDecimal8,
  kDecimal16,
  kDate,
  kTimestamp,
  kLocalTimestamp,
  kFloat,
  kBinary,
  kString,
  kTime,
  kTimestampNanos,
  kLocalTimestampNanos,
  kUuid,
  /// One that the format may add.
  kUnknown,
  kObject,
  kArray,
};

/// A value's lowest two bits.
enum BasicType : uint8_t { kPrimitive, kShortString, kObject, kArray };

enum class Fault : uint8_t {
  kNone,
  kVersion,
  kMetadata,
  kFieldId,
  kShortValue,
  kOffset,
  kOverlap,
  kScale,
  kUnknownType,
  kNotUtf8,
  kTooDeep,
  kTooLarge,
  kBothValues,
  kNotAnObject,
  kMissingName,
};

/// Throws the kind of error that suits the fault. `row` counts from the start of the file.
[[noreturn]] void refuse(Fault fault, const ErrorLocation& location = {},
                         std::optional<int64_t> row = std::nullopt);

struct Bytes {
  const uint8_t* data = nullptr;
  uint32_t size = 0;

  [[nodiscard]] PQ_INLINE uint8_t operator[](uint32_t index) const { return load(data + index); }
  [[nodiscard]] PQ_INLINE Bytes from(uint32_t index) const { return {data + index, size - index}; }

  /// An unsigned little-endian number.
  template <class T = uint32_t>
  [[nodiscard]] PQ_INLINE T number(uint32_t at, uint32_t width) const {
    T value = 0;
    PQ_UNROLL
    for (uint32_t i = 0; i < sizeof(T); ++i) {
      if (i < width) value |= T{(*this)[at + i]} << 8 * i;
    }
    return value;
  }
};

/// Negative if `a` comes first in the order of an object's names.
PQ_INLINE int compare(Bytes a, Bytes b) {
  for (uint32_t i = 0; i < min_of(a.size, b.size); ++i) {
    if (const int difference = a[i] - b[i]; difference != 0) return difference;
  }
  return a.size < b.size ? -1 : int{a.size > b.size};
}

/// The index of `name` among `count` ascending ones, or else `count`.
template <class NameAt>
PQ_INLINE uint32_t find_sorted(Bytes name, uint32_t count, NameAt name_at) {
  for (uint32_t low = 0, high = count; low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    const int order = compare(name, name_at(middle));
    if (order == 0) return middle;
    low = order > 0 ? middle + 1 : low;
    high = order > 0 ? high : middle;
  }
  return count;
}

/// Keeps the first fault, and gives an empty result.
template <class Result>
PQ_INLINE Result fail(Fault& first, Fault fault) {
  if (first == Fault::kNone) first = fault;
  return {};
}

/// The names of a value's fields.
struct Metadata {
  uint32_t count = 0;
  uint32_t width = 0;
  Bytes offsets;
  Bytes text;

  static PQ_INLINE Metadata parse(Bytes bytes, Fault& fault) {
    if (bytes.size == 0) return fail<Metadata>(fault, Fault::kMetadata);
    if ((bytes[0] & 15) != 1) return fail<Metadata>(fault, Fault::kVersion);
    const uint32_t width = (bytes[0] >> 6) + 1;
    if (bytes.size <= width) return fail<Metadata>(fault, Fault::kMetadata);
    const uint32_t count = bytes.number(1, width);
    // The format's own examples leave out the one offset of an empty dictionary.
    if (count == 0) return {};
    const uint64_t text = 1 + (uint64_t{count} + 2) * width;
    if (text > bytes.size) return fail<Metadata>(fault, Fault::kMetadata);
    return {count, width, bytes.from(1 + width), bytes.from(static_cast<uint32_t>(text))};
  }

  PQ_INLINE Bytes name(uint32_t id, Fault& fault) const {
    if (id >= count) return fail<Bytes>(fault, Fault::kFieldId);
    const uint32_t begin = offsets.number(id * width, width);
    const uint32_t end = offsets.number((id + 1) * width, width);
    if (begin > end || end > text.size) return fail<Bytes>(fault, Fault::kMetadata);
    return {text.data + begin, end - begin};
  }
};

PQ_INLINE bool is_decimal(Type type) { return type >= Type::kDecimal4 && type <= Type::kDecimal16; }
PQ_INLINE bool has_length(Type type) { return type == Type::kBinary || type == Type::kString; }

/// The bytes of a primitive's data, if they are fixed. A decimal's scale comes before them.
PQ_INLINE uint32_t fixed_width(Type type) {
  using enum Type;
  if (type < kInt8 || type >= kUnknown || has_length(type)) return 0;
  if (type <= kInt16) return type == kInt8 ? 1 : 2;
  if (type == kDecimal16 || type == kUuid) return 16;
  return type == kInt32 || type == kDecimal4 || type == kDate || type == kFloat ? 4 : 8;
}

struct Value {
  Type type = Type::kNull;
  uint8_t scale = 0;
  /// A primitive's bytes, as Arrow has them too. A container's start at its header, and may go on
  /// past its end.
  Bytes data;

  /// From the front of the bytes.
  static PQ_INLINE Value parse(Bytes bytes, Fault& fault) {
    constexpr uint32_t kMaxScale = 38;
    if (bytes.size == 0) return fail<Value>(fault, Fault::kShortValue);
    const uint32_t basic = bytes[0] & 3;
    const uint32_t header = bytes[0] >> 2;
    if (basic >= kObject) return {basic == kObject ? Type::kObject : Type::kArray, 0, bytes};
    Type type = Type::kString;
    uint32_t start = 1;
    uint32_t size = header;
    if (basic == kPrimitive) {
      type = min_of(static_cast<Type>(header), Type::kUnknown);
      start = has_length(type) ? 5 : is_decimal(type) ? 2 : 1;
      if (start > bytes.size) return fail<Value>(fault, Fault::kShortValue);
      size = has_length(type) ? bytes.number(1, 4) : fixed_width(type);
    }
    if (size > bytes.size - start) return fail<Value>(fault, Fault::kShortValue);
    const uint8_t scale = is_decimal(type) ? bytes[1] : 0;
    if (scale > kMaxScale) return fail<Value>(fault, Fault::kScale);
    return {type, scale, {bytes.data + start, size}};
  }
};

/// An object or an array.
struct Container {
  uint32_t count = 0;
  /// 0 in an array.
  uint32_t id_width = 0;
  uint32_t offset_width = 0;
  Bytes ids;
  Bytes offsets;
  Bytes items;

  static PQ_INLINE Container parse(const Value& value, Fault& fault) {
    const Bytes bytes = value.data;
    const bool is_object = value.type == Type::kObject;
    const uint32_t header = bytes[0] >> 2;
    const uint32_t count_width = (header & (is_object ? 16 : 4)) != 0 ? 4 : 1;
    if (bytes.size <= count_width) return fail<Container>(fault, Fault::kShortValue);
    Container all{bytes.number(1, count_width), is_object ? (header >> 2 & 3) + 1 : 0,
                  (header & 3) + 1, bytes.from(1 + count_width)};
    if (uint64_t{all.count} * (all.id_width + all.offset_width) + all.offset_width > all.ids.size) {
      return fail<Container>(fault, Fault::kShortValue);
    }
    all.offsets = all.ids.from(all.count * all.id_width);
    all.items = all.offsets.from((all.count + 1) * all.offset_width);
    const uint32_t size = all.offset(all.count);
    if (size > all.items.size) return fail<Container>(fault, Fault::kShortValue);
    all.items.size = size;
    return all;
  }

  [[nodiscard]] PQ_INLINE uint32_t id(uint32_t index) const {
    return ids.number(index * id_width, id_width);
  }

  [[nodiscard]] PQ_INLINE uint32_t offset(uint32_t index) const {
    return offsets.number(index * offset_width, offset_width);
  }

  /// Items lie in any order, so the bytes go on to the end of all.
  PQ_INLINE Bytes item(uint32_t index, Fault& fault) const {
    const uint32_t start = offset(index);
    return start < items.size ? items.from(start) : fail<Bytes>(fault, Fault::kOffset);
  }

  /// The index of an object's field, or else `count`.
  PQ_INLINE uint32_t find(Bytes name, const Metadata& metadata, Fault& fault) const {
    const auto name_at = [&](uint32_t index) { return metadata.name(id(index), fault); };
    uint32_t index = find_sorted(name, count, name_at);
    if (index != count) return index;
    // A writer that sorts in another way, such as by UTF-16, must not lose a field.
    for (index = 0; index < count; ++index) {
      const Bytes other = name_at(index);
      if (other.size == name.size && compare(name, other) == 0) break;
    }
    return index;
  }
};

}  // namespace parquetry::variant
