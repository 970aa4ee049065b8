// What the Variant kernels read, and where they leave a fault.
#pragma once

#include "column/array.hpp"
#include "column/moves.hpp"
#include "format/variant.hpp"

namespace parquetry::variant {

inline constexpr uint64_t kNoSlot = ~uint64_t{0};

/// A decoded array of a Variant's. One that the file lacks has only nulls.
struct LeafView {
  bool exists = false;
  Type type = Type::kBinary;
  uint8_t scale = 0;
  /// Of a dictionary's indices, or 0.
  uint8_t index_width = 0;
  /// Of a value in the array, which for a decimal may be wider than the Variant's.
  uint32_t stride = 0;
  ValidSlots valid;
  const uint8_t* indices = nullptr;
  Offsets offsets;
  const uint8_t* values = nullptr;

  LeafView() = default;
  /// For an array with children, only has() and `offsets` mean anything.
  explicit LeafView(const Array& array, Type type = Type::kBinary, const DataType& stored = {})
      : exists(array.null_count != array.length),
        type(type),
        scale(static_cast<uint8_t>(stored.scale)),
        stride(stored.width()) {
    if (array.null_count != 0)
      valid.bits = reinterpret_cast<uint32_t*>(array.validity.memory.get());
    const bool is_dictionary = array.index_type != TypeId::kNull;
    const Array& entries = is_dictionary ? array.children[0] : array;
    index_width = static_cast<uint8_t>(is_dictionary ? number_width(array.index_type) : 0);
    indices = array.values.memory.get();
    offsets = {entries.offsets.memory.get(), entries.large};
    values = entries.values.memory.get();
  }

  [[nodiscard]] PQ_INLINE bool has(uint64_t slot) const {
    return exists && slot != kNoSlot && valid.has(slot);
  }

  /// Of a binary array. Empty for a null.
  [[nodiscard]] PQ_INLINE Bytes bytes(uint64_t slot) const {
    if (!has(slot)) return {};
    if (index_width != 0) slot = Bytes{indices + slot * index_width}.number(0, index_width);
    const uint64_t begin = offsets[slot];
    return {values + begin, static_cast<uint32_t>(offsets[slot + 1] - begin)};
  }

  /// Of a `typed_value`, in a slot that it has.
  [[nodiscard]] PQ_INLINE Value value(uint64_t slot) const {
    if (has_length(type)) return {type, 0, bytes(slot)};
    if (type != Type::kTrue) {
      return {type, scale, {values + slot * stride, min_of(stride, fixed_width(type))}};
    }
    return {(load(values + slot / 8) >> slot % 8 & 1) != 0 ? Type::kTrue : Type::kFalse};
  }
};

/// What the kernels tell the host of one column.
struct Report {
  static constexpr uint64_t kClear = ~uint64_t{0};

  /// The least (row, fault), so that the same file always gives the same error.
  uint64_t first_fault = kClear;
  uint64_t nulls = 0;

  PQ_INLINE void raise(uint64_t row, Fault fault) {
    if (fault != Fault::kNone) atomic_min(&first_fault, row << 8 | static_cast<uint8_t>(fault));
  }
};

}  // namespace parquetry::variant
