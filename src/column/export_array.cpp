#include <array>

#include "base/long_wait.hpp"
#include "column/export.hpp"
#include "column/exported_node.hpp"
#include "column/side_device.hpp"
#include "device/account.hpp"
#include "device/gpu.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

struct Buffers {
  static constexpr size_t kMost = 4;

  std::array<Memory, kMost> memory;
  std::array<const void*, kMost> pointers{};
  size_t count = 0;
  /// The last buffer of an array with views lists the sizes of its buffers of bytes.
  int64_t viewed_bytes = 0;

  void add(const Memory& buffer) {
    memory.at(count) = buffer;
    pointers.at(count++) = buffer.get();
  }
};

using Node = ExportedNode<ArrowArray, Buffers>;

ArrowHandle<ArrowArray> finish(std::unique_ptr<Node> node, int64_t length, int64_t null_count) {
  const ArrowArray array{.length = length,
                         .null_count = null_count,
                         .n_buffers = static_cast<int64_t>(node->payload.count),
                         .buffers = node->payload.pointers.data()};
  return hand_over(array, std::move(node));
}

class Exporter {
 public:
  explicit Exporter(DeviceId device) : device_(device) {}

  ArrowHandle<ArrowArray> of_table(const TableData& table) {
    auto node = std::make_unique<Node>();
    node->payload.add(nullptr);
    add_children(*node, table.schema->fields, table.columns);
    return finish(std::move(node), table.rows, 0);
  }

  ArrowHandle<ArrowArray> of_field(const Field& field, const Array& array) {
    if (!field.is_dictionary()) return of_layout(field.layout(), field.children, array);
    return of_layout(Layout::kFixed, {}, array,
                     of_layout(field.layout(), {}, array.children.at(0)));
  }

 private:
  ArrowHandle<ArrowArray> of_layout(Layout layout, const HostVector<Field>& children,
                                    const Array& array, ArrowHandle<ArrowArray> dictionary = {}) {
    auto node = std::make_unique<Node>();
    if (layout == Layout::kNull) return finish(std::move(node), array.length, array.length);

    Buffers& buffers = node->payload;
    const bool empty = array.length == 0;
    buffers.add(array.null_count > 0 ? memory_of(array.validity, false) : nullptr);
    if (layout == Layout::kString || layout == Layout::kList) {
      buffers.add(memory_of(array.offsets, empty));
    }
    if (layout == Layout::kBits || layout == Layout::kFixed || layout == Layout::kString) {
      buffers.add(memory_of(array.values, empty || layout == Layout::kString));
    }
    if (array.has_views) {
      buffers.viewed_bytes = static_cast<int64_t>(array.values.size);
      buffers.pointers.at(buffers.count++) = &buffers.viewed_bytes;
    }
    add_children(*node, children, array.children);
    node->dictionary = std::move(dictionary);
    return finish(std::move(node), array.length, array.null_count);
  }

  void add_children(Node& node, const HostVector<Field>& fields, const HostVector<Array>& arrays) {
    node.children.reserve(fields.size());
    for (size_t i = 0; i < fields.size(); ++i) {
      node.children.push_back(of_field(fields[i], arrays.at(i)));
    }
  }

  /// An empty array still has one offset, and some consumers refuse any null data pointer.
  Memory memory_of(const Buffer& buffer, bool may_be_absent) {
    if (buffer.memory) return exported(buffer.memory);
    if (!may_be_absent) throw InternalError("a decoded array lacks one of its buffers");
    if (!zeros_) long_wait([&] { zeros_ = filled(device_, 0, sizeof(int64_t)).memory; });
    return exported(zeros_);
  }

  [[nodiscard]] Memory exported(Memory memory) const {
    if (device_.is_gpu()) mark_exported(memory);
    return memory;
  }

  DeviceId device_;
  Memory zeros_;
};

ArrowDeviceArray on_device(ArrowHandle<ArrowArray> array, DeviceId device) {
  // Arrays are complete before they are handed out.
  void* event = device.is_gpu() ? completed_event(device) : nullptr;
  return {.array = array.take(),
          .device_id = device.is_gpu() ? device.ordinal : -1,
          .device_type = device.is_gpu() ? ARROW_DEVICE_CUDA : ARROW_DEVICE_CPU,
          .sync_event = event};
}

}  // namespace

void export_array(const TableData& table, ArrowDeviceArray* out) {
  *out = on_device(Exporter(table.device).of_table(table), table.device);
}

void export_array(const Field& field, const Array& array, DeviceId device, ArrowDeviceArray* out) {
  *out = on_device(Exporter(device).of_field(field, array), device);
}

}  // namespace parquetry
