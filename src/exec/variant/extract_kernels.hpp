// The kernels that take one path out of each row's Variant.
#pragma once

#include "decode/values/utf8.hpp"
#include "exec/variant/casts.hpp"
#include "exec/variant/leaf_view.hpp"

namespace parquetry::variant {

/// For each row: goes from a shredded array to one of its items.
struct PickItems {
  static constexpr const char* kName = "variant: pick items";
  Offsets lists;
  uint32_t index;
  /// Else `slots` holds each row's list.
  bool lists_are_rows;
  uint64_t* slots;

  PQ_INLINE void operator()(uint32_t row) const {
    const uint64_t list = lists_are_rows ? row : slots[row];
    const bool has_item = list != kNoSlot && lists[list] + index < lists[list + 1];
    slots[row] = has_item ? lists[list] + index : kNoSlot;
  }
};

/// A leaf, and the slot that each row has in it. Null `slots` stand for the rows themselves.
struct RowSlots {
  LeafView leaf;
  const uint64_t* slots = nullptr;

  [[nodiscard]] PQ_INLINE uint64_t of(uint64_t row) const {
    return slots != nullptr ? load(slots + row) : row;
  }
};

/// Into an object's field, or else to an array's item.
struct Step {
  bool is_name = false;
  uint32_t index = 0;
  Bytes name;
};

PQ_INLINE bool is_utf8(Bytes text) {
  uint32_t faults = 0;
  // The zeros after the end show a character that is cut short.
  for (uint32_t at = 0, before = 0; at <= text.size; at += 4) {
    const uint32_t word = text.number(at, text.size - at);
    if (((before | word) & kTopBits) != 0) faults |= utf8_faults(before, word);
    before = word;
  }
  return faults == 0;
}

/// For each kRowsPerItem rows: finds their values, and writes them or, for strings, their places.
struct ExtractPath {
  static constexpr const char* kName = "variant: extract";
  static constexpr uint32_t kRowsPerItem = 256;
  struct Shared {};
  LeafView metadata;
  RowSlots values;
  RowSlots typed;
  /// What is left of the path at `values`.
  const Step* steps;
  uint32_t step_count;
  uint64_t rows;

  TypeId type;
  Cast cast;
  uint32_t* validity;
  uint8_t* results;
  /// For strings, each of which starts this far after `base`.
  uintptr_t base;
  uint64_t* starts;
  uint64_t* lengths;
  Report* report;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    const uint64_t begin = uint64_t{item} * kRowsPerItem;
    const uint64_t end = min_of(begin + kRowsPerItem, rows);
    uint64_t nulls = end - begin;
    PQ_NO_UNROLL
    for (uint64_t first = begin; first < end; first += lanes::kCount) {
      lanes::PerLane<bool> is_true;
      const uint32_t valid = lanes::ballot([&](uint32_t lane) {
        const Value value = first + lane < end ? find(first + lane) : Value{};
        is_true[lane] = value.type == Type::kTrue;
        return first + lane < end && write(value, first + lane);
      });
      const uint32_t bits = lanes::ballot([&](uint32_t lane) { return is_true[lane]; });
      lanes::once([&] {
        validity[first / lanes::kCount] = valid;
        if (type == TypeId::kBool)
          reinterpret_cast<uint32_t*>(results)[first / lanes::kCount] = bits;
      });
      nulls -= count_bits(valid);
    }
    if (nulls != 0) lanes::once([&] { atomic_add(&report->nulls, nulls); });
  }

 private:
  /// A missing value is null.
  [[nodiscard]] PQ_INLINE Value find(uint64_t row) const {
    const uint64_t slot = values.of(row);
    if (const uint64_t typed_slot = typed.of(row); typed.leaf.has(typed_slot)) {
      if (values.leaf.has(slot)) report->raise(row, Fault::kBothValues);
      return typed.leaf.value(typed_slot);
    }
    if (!values.leaf.has(slot)) return {};
    Fault fault = Fault::kNone;
    const Value value = follow(values.leaf.bytes(slot), row, fault);
    report->raise(row, fault);
    return value;
  }

  PQ_INLINE Value follow(Bytes bytes, uint64_t row, Fault& fault) const {
    const Metadata names =
        metadata.exists ? Metadata::parse(metadata.bytes(row), fault) : Metadata{};
    for (uint32_t depth = 0;; ++depth) {
      const Value value = Value::parse(bytes, fault);
      if (depth == step_count) return value;
      const Step step = steps[depth];
      if (value.type != (step.is_name ? Type::kObject : Type::kArray)) return {};
      const Container container = Container::parse(value, fault);
      const uint32_t index = step.is_name ? container.find(step.name, names, fault) : step.index;
      if (index >= container.count) return {};
      bytes = container.item(index, fault);
    }
  }

  [[nodiscard]] PQ_INLINE bool write(const Value& value, uint64_t row) const {
    if (type == TypeId::kBool) return value.type == Type::kTrue || value.type == Type::kFalse;
    if (starts == nullptr) return cast.write(value, results, row);
    const bool fits =
        type == TypeId::kString ? value.type == Type::kString : has_length(value.type);
    if (fits && type == TypeId::kString && !is_utf8(value.data))
      report->raise(row, Fault::kNotUtf8);
    starts[row] = fits ? reinterpret_cast<uintptr_t>(value.data.data) - base : 0;
    lengths[row] = fits ? value.data.size : 0;
    return fits;
  }
};

}  // namespace parquetry::variant
