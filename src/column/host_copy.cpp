#include "column/host_copy.hpp"

#include <functional>
#include <vector>

#include "device/gpu.hpp"

namespace parquetry {
namespace {

void for_each_buffer(Array& array, const std::function<void(Buffer&)>& work) {
  if (array.null_count == 0) array.validity = {};
  for (Buffer* buffer : {&array.validity, &array.offsets, &array.values}) {
    if (buffer->memory) work(*buffer);
  }
  for (Array& child : array.children) for_each_buffer(child, work);
}

}  // namespace

TableData copy_to_host(const TableData& table, HostMemory memory) {
  const auto host = open_device({.device = "cpu"});
  TableData copy = table;
  copy.device = host->id();
  std::vector<Download> to_pinned;
  std::vector<Download> to_pageable;
  const auto place = [&](Buffer& buffer) {
    Memory target =
        memory == HostMemory::kPinned ? allocate_pinned(table.device, buffer.size) : nullptr;
    std::vector<Download>& copies = target ? to_pinned : to_pageable;
    if (!target) target = host->allocate(buffer.size);
    copies.push_back({buffer.memory.get(), {target.get(), buffer.size}});
    buffer.memory = std::move(target);
  };
  for (Array& column : copy.columns) for_each_buffer(column, place);
  copy_to_pinned(table.device, to_pinned);
  copy_from_gpu(table.device, to_pageable);
  return copy;
}

}  // namespace parquetry
