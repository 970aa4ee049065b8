#include "exec/deleted_rows.hpp"

#include <algorithm>
#include <vector>

#include "device/bundle.hpp"
#include "device/launch.hpp"
#include "exec/kernels.hpp"

namespace parquetry {
namespace {

/// Rows that are neighbours both in a file and in the step, by their positions in the file.
struct Stretch {
  const DatasetFile* file;
  int64_t begin;
  int64_t end;
  /// As MarkDeleted::Piece::shift.
  int64_t shift;
};

/// Row groups are joined, so that a container that spans many is uploaded once.
std::vector<Stretch> stretches_of(const Step& step) {
  std::vector<Stretch> stretches;
  for (const StepGroup& group : step.groups()) {
    if (group.deleted == 0) continue;
    const int64_t shift = group.first_row - group.position;
    const int64_t begin = std::max(group.first_row, step.ranges().front().begin) - shift;
    const int64_t end = std::min(group.first_row + group.rows, step.ranges().back().end) - shift;
    if (stretches.empty() || stretches.back().file != group.file || stretches.back().shift != shift)
      stretches.push_back({group.file, begin, end, shift});
    stretches.back().end = end;
  }
  return stretches;
}

}  // namespace

DeviceArray<uint32_t> deleted_rows(Device& device, const Step& step) {
  Bundle bundle;
  std::vector<MarkDeleted::Piece> pieces;
  for (const auto& [file, begin, end, shift] : stretches_of(step)) {
    for (const RoaringContainer& container : file->deleted.containers(begin, end)) {
      const size_t offset = bundle.add(std::span(container.bytes, container.size())).offset;
      pieces.push_back({container, offset, begin, end, shift});
    }
  }
  if (pieces.empty()) return {};
  const auto listed = bundle.add(pieces);
  bundle.upload(device);
  auto mask = DeviceArray<uint32_t>::zeroed(device, step.ranges().back().end / 32 + 2);
  launch(device,
         MarkDeleted{bundle.on_device(listed).data(),
                     bundle.on_device(Bundle::Part<uint8_t>{}).data(), mask.data()},
         pieces.size());
  return mask;
}

}  // namespace parquetry
