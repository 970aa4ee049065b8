// The kernels that check a shredded Variant, and put its values together again, from the leaves up.
#pragma once

#include "exec/variant/leaf_view.hpp"

namespace parquetry::variant {

/// Each slot's row. Null outside arrays, where they are the same.
struct SlotRows {
  const uint32_t* rows = nullptr;

  PQ_INLINE uint32_t operator[](uint32_t slot) const {
    return rows != nullptr ? load(rows + slot) : slot;
  }
};

/// For each item of a shredded array.
struct FindRows {
  static constexpr const char* kName = "variant: find rows";
  Offsets lists;
  uint32_t list_count;
  SlotRows list_rows;
  uint32_t* rows;

  PQ_INLINE void operator()(uint32_t item) const {
    rows[item] = list_rows[last_at_most(list_count, item, [&](uint32_t i) { return lists[i]; })];
  }
};

/// For each slot: only an object may have both a `value` and a `typed_value`.
struct CheckShredding {
  static constexpr const char* kName = "variant: check";
  LeafView values;
  LeafView typed;
  SlotRows rows;
  Report* report;

  PQ_INLINE void operator()(uint32_t slot) const {
    const Bytes value = typed.has(slot) ? values.bytes(slot) : Bytes{};
    if (value.size == 0) return;
    if (typed.type != Type::kObject) return report->raise(rows[slot], Fault::kBothValues);
    if ((value[0] & 3) != kObject) report->raise(rows[slot], Fault::kNotAnObject);
  }
};

/// For each row: the IDs that its metadata has for the names of an object's shredded fields.
struct FindNames {
  static constexpr const char* kName = "variant: find names";
  static constexpr uint32_t kMissing = ~0U;
  LeafView metadata;
  /// They ascend.
  const Bytes* names;
  uint32_t count;
  /// For each row, for each name. They start as kMissing.
  uint32_t* ids;
  Report* report;

  PQ_INLINE void operator()(uint32_t row) const {
    const Bytes bytes = metadata.bytes(row);
    if (bytes.size == 0) return;
    Fault fault = Fault::kNone;
    const Metadata all = Metadata::parse(bytes, fault);
    for (uint32_t id = 0; id < all.count; ++id) {
      const uint32_t place =
          find_sorted(all.name(id, fault), count, [&](uint32_t i) { return names[i]; });
      if (place != count) ids[uint64_t{row} * count + place] = id;
    }
    report->raise(row, fault);
  }
};

/// Counts bytes, and writes them too if it has a target.
struct Writer {
  uint8_t* target = nullptr;
  uint64_t size = 0;

  PQ_INLINE void number(uint64_t value, uint32_t width) {
    for (uint32_t i = 0; target != nullptr && i < width; ++i) target[size + i] = value >> 8 * i;
    size += width;
  }

  PQ_INLINE void bytes(Bytes more) {
    for (uint32_t i = 0; target != nullptr && i < more.size; ++i) target[size + i] = more[i];
    size += more.size;
  }

  PQ_INLINE void header(BasicType basic, uint32_t rest) { number(rest << 2 | basic, 1); }

  /// Takes the next bytes, for the result to write.
  PQ_INLINE Writer reserve(uint64_t count) {
    size += count;
    return {target, size - count};
  }
};

/// For each slot of one level: its whole value, or no bytes if that is missing. It runs twice: for
/// the sizes, and then for the bytes.
struct Unshred {
  static constexpr const char* kName = "variant: unshred";
  LeafView values;
  LeafView typed;
  /// The whole values of an array's items, or of each of an object's fields, as FindNames has them.
  const LeafView* children;
  FindNames fields;
  SlotRows rows;
  /// The slots in which a missing value is given as a null.
  LeafView required;
  uint64_t* sizes;
  /// Null in the first run. In the second, `sizes` holds their running sums.
  uint8_t* target;
  Offsets offsets;
  Report* report;

  PQ_INLINE void operator()(uint32_t slot) const {
    Writer out{target != nullptr ? target + sizes[slot] : nullptr};
    Fault fault = Fault::kNone;
    if (!typed.has(slot)) {
      out.bytes(values.bytes(slot));
    } else if (typed.type == Type::kObject) {
      write_object(slot, out, fault);
    } else if (typed.type == Type::kArray) {
      write_array(slot, out);
    } else {
      write_primitive(typed.value(slot), out);
    }
    if (out.size == 0 && required.has(slot)) out.header(kPrimitive, 0);
    if (target != nullptr) {
      if (slot == 0) offsets.set(0, 0);
      return offsets.set(slot + 1, sizes[slot + 1]);
    }
    sizes[slot] = out.size;
    report->raise(rows[slot], out.size > INT32_MAX ? Fault::kTooLarge : fault);
  }

 private:
  static constexpr uint32_t kMostShortString = 63;
  static constexpr uint32_t kMostSmallCount = 255;

  static PQ_INLINE uint32_t width_of(uint64_t number) {
    return divide_up(bit_width(static_cast<uint32_t>(number) | 1), 8U);
  }

  static PQ_INLINE void write_primitive(const Value& value, Writer& out) {
    if (value.type == Type::kString && value.data.size <= kMostShortString) {
      out.header(kShortString, value.data.size);
    } else {
      out.header(kPrimitive, static_cast<uint32_t>(value.type));
      if (has_length(value.type)) out.number(value.data.size, 4);
      if (is_decimal(value.type)) out.number(value.scale, 1);
    }
    out.bytes(value.data);
  }

  PQ_INLINE void write_array(uint32_t slot, Writer& out) const {
    const LeafView items = children[0];
    const uint64_t first = typed.offsets[slot];
    const uint64_t count = typed.offsets[slot + 1] - first;
    const uint64_t start = items.offsets[first];
    const uint64_t size = items.offsets[first + count] - start;
    const uint32_t width = width_of(size);
    const bool is_large = count > kMostSmallCount;
    out.header(kArray, uint32_t{is_large} << 2 | (width - 1));
    out.number(count, is_large ? 4 : 1);
    for (uint64_t i = 0; i <= count; ++i) out.number(items.offsets[first + i] - start, width);
    out.bytes({items.values + start, static_cast<uint32_t>(min_of<uint64_t>(size, UINT32_MAX))});
  }

  /// The bytes of the fields that were not shredded come first, as they are.
  PQ_INLINE void write_object(uint32_t slot, Writer& out, Fault& fault) const {
    const Bytes value = values.bytes(slot);
    const Container rest =
        value.size != 0 ? Container::parse({Type::kObject, 0, value}, fault) : Container{};
    uint32_t count = 0;
    uint32_t highest_id = 0;
    const uint64_t size = for_fields(slot, rest, fault, [&](uint32_t id, uint64_t /*offset*/) {
      ++count;
      highest_id = max_of(highest_id, id);
    });
    const uint32_t id_width = width_of(highest_id);
    const uint32_t width = width_of(size);
    const bool is_large = count > kMostSmallCount;
    out.header(kObject, uint32_t{is_large} << 4 | (id_width - 1) << 2 | (width - 1));
    out.number(count, is_large ? 4 : 1);
    Writer ids = out.reserve(uint64_t{count} * id_width);
    Writer starts = out.reserve(uint64_t{count} * width);
    out.number(size, width);
    out.bytes(rest.items);
    for (uint32_t i = 0; i < fields.count; ++i) out.bytes(children[i].bytes(slot));
    if (target == nullptr) return;
    for_fields(slot, rest, fault, [&](uint32_t id, uint64_t offset) {
      ids.number(id, id_width);
      starts.number(offset, width);
    });
  }

  /// Calls visit(ID, offset) in the order of the names, and gives the size of all values. Where
  /// both have a name, the shredded field counts, even if it is missing.
  template <class Visit>
  PQ_INLINE uint64_t for_fields(uint32_t slot, const Container& rest, Fault& fault,
                                Visit visit) const {
    const uint32_t row = rows[slot];
    const Metadata names =
        rest.count != 0 ? Metadata::parse(fields.metadata.bytes(row), fault) : Metadata{};
    uint64_t size = rest.items.size;
    for (uint32_t own = 0, shredded = 0; own < rest.count || shredded < fields.count;) {
      const int order = own == rest.count ? 1
                        : shredded == fields.count
                            ? -1
                            : compare(names.name(rest.id(own), fault), fields.names[shredded]);
      if (order < 0) {
        // Else it could come to stand for a shredded field's bytes.
        rest.item(own, fault);
        visit(rest.id(own), rest.offset(own));
      }
      own += order <= 0 ? 1 : 0;
      if (order < 0) continue;
      if (const uint32_t bytes = children[shredded].bytes(slot).size; bytes != 0) {
        const uint32_t id = load(fields.ids + uint64_t{row} * fields.count + shredded);
        if (id == FindNames::kMissing) fail<void*>(fault, Fault::kMissingName);
        visit(id, size);
        size += bytes;
      }
      ++shredded;
    }
    return size;
  }
};

}  // namespace parquetry::variant
