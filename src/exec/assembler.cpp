#include "exec/assembler.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "column/joiner.hpp"
#include "exec/selected_rows.hpp"
#include "exec/variant/variants.hpp"

namespace parquetry {
namespace {

template <class T>
Buffer upload(Device& device, std::span<const T> values) {
  return {DeviceArray<T>(device, values).memory(), values.size_bytes()};
}

Array dictionary_of(Device& device, const Partition& partition) {
  std::string bytes;
  std::vector<int32_t> offsets{0};
  for (size_t index = 0; index < partition.texts.size(); ++index) {
    bytes += partition.bytes_of(index);
    if (bytes.size() > INT32_MAX) throw LimitError("the files' paths take more than 2 GiB");
    offsets.push_back(static_cast<int32_t>(bytes.size()));
  }
  Array entries{.length = std::ssize(partition.texts), .values = upload<char>(device, bytes)};
  if (partition.field.layout() == Layout::kString)
    entries.offsets = upload<int32_t>(device, offsets);
  return entries;
}

std::vector<Repeat> repeats_of(const Partition& partition, const SelectedRows& rows) {
  std::vector<Repeat> repeats;
  for (size_t i = 0; i < rows.spans().size(); ++i) {
    const int32_t index = partition.indices[rows.spans()[i].file];
    if (repeats.empty() || repeats.back().index != index) repeats.push_back({0, index});
    repeats.back().length += static_cast<int64_t>(rows.starts()[i + 1] - rows.starts()[i]);
  }
  return repeats;
}

std::vector<RowSpan> spans_of(const Step& step) {
  std::vector<RowSpan> spans;
  for (const StepGroup& group : step.groups()) {
    const int64_t skipped = std::max<int64_t>(-group.first_row, 0);
    spans.push_back({group.file->index, group.position + skipped, group.rows - skipped});
  }
  return spans;
}

[[noreturn]] void refuse_time(const Listing& listing, const Step& step, const Field& field) {
  const uint32_t first = step.groups().front().file->index;
  const uint32_t last = step.groups().back().file->index;
  const std::string later =
      last == first ? "" : ", here or in a later file up to " + file_name(listing, last) + ",";
  throw LimitError(fmt::format("a value{} is beyond the range of {}, which other files use", later,
                               type_name(field.type)),
                   {.file = file_name(listing, first), .column = field.name});
}

variant::Place place_of_row(Device& device, const Step& step, const RowChoice& rows, uint64_t row) {
  const SelectedRows origins(device, spans_of(step), rows.selection());
  const auto starts = origins.starts();
  const StepGroup& group =
      step.groups()[std::ranges::upper_bound(starts, row) - starts.begin() - 1];
  int64_t position = 0;
  device.download(&position, origins.positions(device).values.memory.get() + row * sizeof(position),
                  sizeof(position));
  return {{group.file->input->name(), group.index}, position};
}

}  // namespace

Assembler::Assembler(Device& device, const Listing& listing, const Projection& projection)
    : listing_(listing), projection_(projection) {
  for (const auto& [member, partition] : projection.partitions()) {
    if (partition->field.is_dictionary()) dictionaries_[member] = dictionary_of(device, *partition);
  }
}

HostVector<Array> Assembler::assemble(Device& device, const Step& step, const RowChoice& rows,
                                      HostVector<Array> stored) const {
  const variant::RowPlace place_of = [&](uint64_t row) {
    return place_of_row(device, step, rows, row);
  };
  const std::span<const Field> decoded = projection_.stored(step.form()).fields;
  const std::span<const Field> joined = projection_.joined(step.form()).fields;
  variant::finish_columns(device, decoded, joined, stored, place_of);
  if (projection_.is_as_stored()) return stored;
  const std::span<const Field> fields = projection_.schema()->fields;
  std::optional<SelectedRows> origins;
  if (projection_.has_origins()) origins.emplace(device, spans_of(step), rows.selection());

  HostVector<Array> columns(fields.size());
  MemberPieces pieces{rows.count(), joined, stored};
  Joiner joiner(device);
  for (size_t i = 0; i < columns.size(); ++i) {
    const auto partition = projection_.partitions().find(fields[i].member);
    const Piece piece = pieces.next(fields[i]);
    if (const std::optional<size_t> path = Projection::extraction_of(fields[i])) {
      columns[i] = variant::extract(device, projection_.extractions(step.form())[*path], fields[i],
                                    decoded, stored, rows.count(), place_of);
    } else if (origins && Projection::is_position(fields[i])) {
      columns[i] = origins->positions(device);
    } else if (origins && partition != projection_.partitions().end() && piece.array == nullptr) {
      const Partition& key = *partition->second;
      if (key.field.is_dictionary()) {
        joiner.repeat(repeats_of(key, *origins), columns[i]);
        columns[i].children.push_back(dictionaries_.at(partition->first));
      } else {
        const auto bytes_of = [&](int32_t index) { return key.bytes_of(index); };
        joiner.repeat_values(key.field, repeats_of(key, *origins), bytes_of, columns[i]);
      }
    } else {
      joiner.join(fields[i], {piece}, columns[i]);
    }
  }
  const Field* beyond = joiner.run();
  device.wait();
  if (beyond != nullptr) refuse_time(listing_, step, *beyond);
  return columns;
}

}  // namespace parquetry
