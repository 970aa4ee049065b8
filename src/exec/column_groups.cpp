#include "exec/column_groups.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <deque>
#include <numeric>

#include "base/host_threads.hpp"
#include "codec/decompress.hpp"
#include "column/side_device.hpp"

namespace parquetry {

std::vector<ColumnGroup> group_columns(const Task& task, size_t least_bytes) {
  constexpr double kMostGroups = 8;
  // A group reads its chunks of each row group by themselves, and short reads are slow.
  constexpr double kLeastRead = 16 << 10;
  constexpr double kLargestShare = 0.7;
  const ChunkSet& set = task.chunks;
  std::vector<double> leaf_bytes(set.columns.size());
  double all = 0;
  for (const StepGroup& group : set.groups) {
    // Each column group would wait for its own round trip before the first is decrypted.
    if (group.file->input->is_remote() && group.file->input->decrypts()) return {};
    const std::span<const Chunk> chunks = group.file->footer.row_groups[group.index].chunks;
    for (size_t leaf = 0; leaf < leaf_bytes.size(); ++leaf) {
      const Chunk& chunk = chunks[set.columns[leaf]];
      // A single task needn't upload these.
      if (is_host_codec(chunk.codec)) return {};
      const double bytes = std::max(static_cast<double>(chunk.compressed_size), 1.0);
      leaf_bytes[leaf] += bytes;
      all += bytes;
    }
  }
  const double least = std::max(static_cast<double>(least_bytes),
                                kLeastRead * static_cast<double>(set.groups.size()));
  double groups_left = std::floor(std::min(all / least, kMostGroups));
  const double whole = all;
  if (groups_left < 2) return {};

  std::vector<ColumnGroup> groups(1);
  for (const Field& field : task.schema().fields) {
    const ColumnGroup last = groups.back();
    const size_t leaves = field.children.empty() ? 1 : leaf_fields(field.children).size();
    const auto first = leaf_bytes.begin() + last.first_leaf + last.leaves;
    const double bytes = std::accumulate(first, first + leaves, 0.0);
    // The field goes where most of its bytes lie.
    if (last.fields != 0 && groups_left > 1 && last.bytes + bytes / 2 > all / groups_left) {
      groups.push_back({.first_field = last.first_field + last.fields,
                        .first_leaf = last.first_leaf + last.leaves});
      all -= last.bytes;
      --groups_left;
    }
    ++groups.back().fields;
    groups.back().leaves += leaves;
    groups.back().bytes += bytes;
  }
  // The read ends with the last group's decoding.
  std::ranges::stable_sort(groups, std::greater(), &ColumnGroup::bytes);
  // A large column gains more from being decompressed as it arrives.
  if (groups[0].bytes > whole * kLargestShare) groups.clear();
  return groups;
}

GroupResults decode_column_groups(const Task& task, std::span<const ColumnGroup> groups,
                                  size_t memory_limit) {
  task.done.reordered = true;
  std::vector<ChunkSet> sets(groups.size(), task.chunks);
  std::deque<PlacedChunks> placed;
  std::vector<const Fetch*> fetches;
  for (size_t i = 0; i < groups.size(); ++i) {
    sets[i].columns = sets[i].columns.subspan(groups[i].first_leaf, groups[i].leaves);
    fetches.push_back(&placed.emplace_back(task.device, sets[i], sets[i].ranges()).fetch);
  }

  const std::span<const Field> fields = task.schema().fields;
  GroupResults results{HostVector<Array>(fields.size())};
  std::vector<WorkDone> done(groups.size());
  std::atomic<size_t> peaks = task.device.peak_bytes();
  const auto decode = [&](size_t index) {
    const SideDevice device(task.device.id());
    device->share_limit(memory_limit, peaks);
    const auto own = fields.subspan(groups[index].first_field, groups[index].fields);
    const Schema schema{{own.begin(), own.end()}};
    HostVector<Array> columns = decode_arrived_chunks(
        {*device, sets[index], [&]() -> const Schema& { return schema; }, done[index]},
        placed[index]);
    device->wait();
    std::ranges::move(columns, results.columns.begin() + groups[index].first_field);
  };
  // An upload comes after the step's queued work, so the tasks also see its mask.
  Fetch::run_in_order(fetches, [&](size_t index) { run_isolated([&] { decode(index); }); });

  for (const WorkDone& each : done) {
    task.done.read += each.read;
    task.done.decompressed += each.decompressed;
  }
  results.peak_bytes = peaks;
  return results;
}

}  // namespace parquetry
