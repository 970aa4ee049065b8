#include "column/string_views.hpp"

#include "device/launch.hpp"

namespace parquetry {

void make_views(Device& device, Array& strings) {
  if (strings.values.size > INT32_MAX) return;
  const auto rows = static_cast<uint64_t>(strings.length);
  Buffer views = allocate_buffer(device, rows * sizeof(Words<4>));
  launch(device,
         MakeViews{{strings.offsets.memory.get(), strings.large},
                   strings.values.memory.get(),
                   static_cast<uint32_t>(strings.values.size),
                   rows,
                   reinterpret_cast<Words<4>*>(views.memory.get())},
         divide_up<uint64_t>(rows, MakeViews::kRows));
  strings.offsets = std::move(views);
  strings.has_views = true;
}

}  // namespace parquetry
