#include <algorithm>
#include <vector>

#include "column/widening.hpp"
#include "device/launch.hpp"
#include "exec/variant/unshred_kernels.hpp"
#include "exec/variant/variants.hpp"
#include "format/shredding.hpp"

namespace parquetry::variant {
namespace {

/// A field with its data.
struct Node {
  const Field& field;
  const Array& array;

  [[nodiscard]] Node child(size_t index) const {
    return {field.children[index], array.children[index]};
  }
  [[nodiscard]] Node child(const Field* own) const { return child(own - field.children.data()); }

  /// Of a child that may be absent.
  [[nodiscard]] LeafView view_of(const Field* own) const {
    if (own == nullptr) return {};
    const Type type = own->children.empty()            ? shredded_type(*own)
                      : own->layout() == Layout::kList ? Type::kArray
                                                       : Type::kObject;
    return LeafView(child(own).array, type, own->type);
  }
};

/// Whether any level has both values and typed values, in the same slots or not.
bool may_conflict(Node group) {
  const VariantParts parts(group.field);
  if (!group.view_of(parts.typed).exists) return false;
  const Node typed = group.child(parts.typed);
  return group.view_of(parts.value).exists ||
         std::ranges::any_of(typed.field.children,
                             [&](const Field& child) { return may_conflict(typed.child(&child)); });
}

class Unshredder {
 public:
  Unshredder(Device& device, Node column, Reporter& reporter)
      : device_(device),
        reporter_(reporter),
        metadata_(column.view_of(VariantParts(column.field).metadata)),
        rows_(column.array.length) {}

  void check(Node group, SlotRows rows) {
    if (!may_conflict(group)) return;
    const VariantParts parts(group.field);
    if (const LeafView values = group.view_of(parts.value); values.exists) {
      launch(device_, CheckShredding{values, group.view_of(parts.typed), rows, reporter_.report()},
             group.array.length);
    }
    const Node typed = group.child(parts.typed);
    const DeviceArray<uint32_t> inner = item_rows(typed, rows);
    for (const Field& child : typed.field.children) {
      check(typed.child(&child), inner.size() != 0 ? SlotRows{inner.data()} : rows);
    }
  }

  /// A binary array with no nulls. `required` is as in Unshred.
  Array unshred(Node group, SlotRows rows, const LeafView& required, const DataType& type) {
    const VariantParts parts(group.field);
    const auto slots = static_cast<uint64_t>(group.array.length);
    Unshred kernel{.values = group.view_of(parts.value),
                   .typed = group.view_of(parts.typed),
                   .rows = rows,
                   .required = required,
                   .report = reporter_.report()};
    Children children;
    if (kernel.typed.exists && !parts.typed->children.empty()) {
      const Node typed = group.child(parts.typed);
      kernel.typed.type == Type::kArray ? add_items(typed, rows, children)
                                        : add_fields(typed, rows, children, kernel.fields);
      const std::vector<LeafView> views(children.arrays.begin(), children.arrays.end());
      kernel.children = children.hold<LeafView>(device_, views);
    }
    const auto sizes = DeviceArray<uint64_t>::zeroed(device_, slots + 1);
    kernel.sizes = sizes.data();
    launch(device_, kernel, slots);
    reporter_.wait();
    device_.exclusive_sum(sizes.data(), sizes.size());
    uint64_t bytes = 0;
    device_.download(&bytes, sizes.data() + slots, sizeof(bytes));

    Array result{.length = group.array.length, .large = needs_large_offsets(type, bytes)};
    result.offsets = allocate_buffer(device_, (slots + 1) * (result.large ? 8 : 4));
    result.values = allocate_buffer(device_, bytes);
    if (slots == 0) device_.fill(result.offsets.memory.get(), 0, result.offsets.size);
    kernel.target = result.values.memory.get();
    kernel.offsets = {result.offsets.memory.get(), result.large};
    launch(device_, kernel, slots);
    return result;
  }

 private:
  /// What a level's kernel reads of the one below.
  struct Children {
    std::vector<Array> arrays;
    std::vector<Memory> held;

    template <class T, class Contents>
    T* hold(Device& device, const Contents& contents) {
      const DeviceArray<T> array(device, contents);
      held.push_back(array.memory());
      return array.data();
    }
  };

  /// Empty unless it is a list with items.
  DeviceArray<uint32_t> item_rows(Node typed, SlotRows rows) {
    if (typed.field.layout() != Layout::kList) return {};
    DeviceArray<uint32_t> inner(device_, typed.array.children[0].length);
    const Offsets lists{typed.array.offsets.memory.get(), typed.array.large};
    launch(device_, FindRows{lists, item_count(typed.array.length), rows, inner.data()},
           inner.size());
    return inner;
  }

  void add_items(Node list, SlotRows rows, Children& children) {
    const DeviceArray<uint32_t> inner = item_rows(list, rows);
    LeafView all;
    all.exists = true;
    children.arrays.push_back(unshred(list.child(size_t{0}), {inner.data()}, all, {}));
  }

  void add_fields(Node object, SlotRows rows, Children& children, FindNames& fields) {
    std::vector<const Field*> sorted;
    for (const Field& child : object.field.children) sorted.push_back(&child);
    std::ranges::sort(sorted, {}, &Field::name);
    std::string text;
    for (const Field* child : sorted) {
      children.arrays.push_back(unshred(object.child(child), rows, {}, {}));
      text += child->name;
    }
    const auto* next = reinterpret_cast<uint8_t*>(children.hold<char>(device_, std::span(text)));
    std::vector<Bytes> names;
    for (const Field* child : sorted) {
      next += names.emplace_back(Bytes{next, item_count(child->name.size())}).size;
    }
    const size_t ids = rows_ * names.size();
    fields = {metadata_, children.hold<Bytes>(device_, names), item_count(names.size()),
              children.hold<uint32_t>(device_, ids), reporter_.report()};
    device_.fill(fields.ids, 0xff, ids * sizeof(uint32_t));
    launch(device_, fields, rows_);
  }

  Device& device_;
  Reporter& reporter_;
  LeafView metadata_;
  size_t rows_;
};

void finish_variant(Device& device, const Field& stored, const Field& wanted, Array& array,
                    Reporter& reporter) {
  const Node column{stored, array};
  Unshredder unshredder(device, column, reporter);
  unshredder.check(column, {});
  reporter.wait();
  const VariantParts plain(wanted);
  if (plain.typed != nullptr) return;
  HostVector<Array> children(2);
  children[plain.metadata - wanted.children.data()] =
      column.child(VariantParts(stored).metadata).array;
  children[plain.value - wanted.children.data()] =
      unshredder.unshred(column, {}, LeafView(array), plain.value->type);
  // Other streams' memory may be used again as soon as it is let go.
  device.wait();
  array.children = std::move(children);
}

/// Gives the row of a list's item, in the list's own terms.
uint64_t row_of_item(Device& device, Node list, uint64_t item) {
  if (list.field.layout() == Layout::kFixedList) return item / list.field.type.list_size;
  std::vector<uint8_t> offsets(list.array.offsets.size);
  device.download(offsets.data(), list.array.offsets.memory.get(), offsets.size());
  const Offsets lists{offsets.data(), list.array.large};
  return last_at_most(item_count(list.array.length), item, [&](uint32_t i) { return lists[i]; });
}

void finish_field(Device& device, const std::string& prefix, const Field& stored,
                  const Field& wanted, Array& array, const RowPlace& place_of) {
  const std::string path = prefix + stored.name;
  if (is_variant(stored)) {
    // The caller's schema may have given it the name of the extension.
    check_variant(stored, path);
    Reporter reporter(device, path, place_of);
    if (VariantParts(stored).typed != nullptr)
      finish_variant(device, stored, wanted, array, reporter);
    return;
  }
  const RowPlace place_of_slot = [&](uint64_t slot) {
    const bool is_list = stored.layout() != Layout::kStruct;
    return place_of(is_list ? row_of_item(device, {stored, array}, slot) : slot);
  };
  for (size_t i = 0; i < stored.children.size(); ++i) {
    if (stored.children[i].children.empty()) continue;
    finish_field(device, path + '.', stored.children[i], wanted.children[i], array.children[i],
                 place_of_slot);
  }
}

}  // namespace

void finish_columns(Device& device, std::span<const Field> stored, std::span<const Field> wanted,
                    std::span<Array> arrays, const RowPlace& place_of) {
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!stored[i].children.empty())
      finish_field(device, "", stored[i], wanted[i], arrays[i], place_of);
  }
}

}  // namespace parquetry::variant
