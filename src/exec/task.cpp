#include "exec/task.hpp"

#include <algorithm>

#include "base/waiting.hpp"
#include "decode/pages/unpack_pages.hpp"
#include "exec/listed_pages.hpp"

namespace parquetry {
namespace {

/// What decoding needs to know of the schema.
struct Layouts {
  Layouts(Device& device, const Schema& schema)
      : schema(schema), leaves(schema), report(device, report_size(leaves)) {}

  const Schema& schema;
  Leaves leaves;
  Report report;
};

/// Moves the ranges to their places in `input`.
HostArray<ChunkRange> place_ranges(const ChunkSet& set, const JoinedInput& input,
                                   HostArray<ChunkRange> ranges) {
  if (input.start_of(set.groups.size() - 1) == 0) return ranges;
  for (size_t i = 0; i < ranges.size(); ++i)
    ranges[i].offset += input.start_of(i % set.groups.size());
  return ranges;
}

HostArray<BatchChunk> list_chunks(const ChunkSet& set, std::span<const ChunkRange> ranges,
                                  const Fetch& fetch) {
  HostArray<BatchChunk> chunks(ranges.size());
  in_blocks(set.columns.size(), divide_up(kChunksPerTask, set.groups.size()),
            [&](size_t begin, size_t end) {
              for (size_t leaf = begin, index = begin * set.groups.size(); leaf < end; ++leaf) {
                const bool flat = set.is_flat(leaf);
                for (const StepGroup& group : set.groups) {
                  const ChunkRange& range = ranges[index];
                  chunks[index] = {fetch.start(index),
                                   static_cast<uint64_t>(range.size),
                                   static_cast<uint64_t>(range.num_values),
                                   group.first_row,
                                   group.rows,
                                   static_cast<uint32_t>(leaf),
                                   BatchChunk::kNoDictionary,
                                   flat,
                                   range.codec != Codec::kUncompressed};
                  ++index;
                }
              }
            });
  return chunks;
}

[[noreturn]] void refuse(const Task& task, const PageTable& pages, const PageFault& fault) {
  const std::vector<uint64_t> firsts = pages.first_pages.download(task.device);
  const size_t chunk =
      std::ranges::upper_bound(std::span(firsts).first(task.chunks.size()), fault.page).base() -
      firsts.data() - 1;
  StoredPage page;
  if (fault.fault == Fault::kUnknownEncoding) {
    task.device.download(&page, pages.pages.data() + fault.page, sizeof(page));
  }
  refuse_page(task.chunks.location(chunk), fault.page - firsts[chunk], fault.fault,
              page.header.encoding);
}

HostVector<Array> decode_with_device_walk(const Task& task, const PlacedChunks& placed,
                                          bool arrived) {
  const auto& [input, ranges, fetch] = placed;
  Device& device = task.device;
  const ChunkSet& set = task.chunks;
  std::unique_ptr<Layouts> layouts;
  const auto lay_out = [&] {
    if (!layouts)
      device.step("schema", [&] { layouts = std::make_unique<Layouts>(device, task.schema()); });
    return layouts->report.faults();
  };

  const HostArray<BatchChunk> chunks = list_chunks(set, ranges, fetch);
  const auto meanwhile = [&](const Arrival& /*unused*/) {
    lay_out();
    return size_t{0};
  };
  if (!arrived) device.step("fetch", [&] { placed.fetch.run(meanwhile); });
  PageTable pages = find_pages(device, {chunks, ranges}, set.selection, lay_out);
  task.done.read += pages.bytes;

  if (pages.may_have_checksums || std::ranges::any_of(chunks, &BatchChunk::compressed)) {
    PageBodies bodies = unpack_pages(device, input, {chunks, ranges},
                                     pages.pages.download_table(device), lay_out());
    task.done.decompressed += bodies.bytes;
    pages.bytes = std::max<uint64_t>(pages.bytes, bodies.bytes);
    pages.decompressed = std::move(bodies.on_device);
    pages.decompressed_memory = std::move(bodies.memory);
  }
  try {
    return decode_batch(device,
                        {layouts->schema, layouts->leaves, pages, set.selection, set.is_partial()},
                        layouts->report);
  } catch (const PageFault& fault) {
    refuse(task, pages, fault);
  }
}

/// Where the host knows the pages, they can be decompressed as they arrive, and those of a host
/// codec need no upload. But it reads each header by itself, before the upload starts.
bool gains_from_host_walk(const Task& task, std::span<const ChunkRange> ranges) {
  // Reading a header takes about as long as uploading a fifth of this.
  constexpr int64_t kBytesPerHeader = 256 << 10;
  constexpr size_t kWalkingThreads = 8;
  if (task.overlap_bytes == 0 || task.chunks.is_remote()) return false;
  size_t compressed = 0;
  size_t overlap = 0;
  int64_t pages = 0;
  for (size_t i = 0; i < ranges.size(); ++i) {
    pages += likely_pages(task.chunks.stored(i), task.chunks.group_of(i).rows);
    if (ranges[i].codec == Codec::kUncompressed) continue;
    compressed += ranges[i].size;
    overlap = std::max(overlap, overlap_for(ranges[i].codec, task.overlap_bytes, 0));
  }
  const auto serial_pages = pages / static_cast<int64_t>(std::min(ranges.size(), kWalkingThreads));
  return compressed > overlap + overlap / 2 &&
         serial_pages <= 1 + static_cast<int64_t>(compressed) / kBytesPerHeader;
}

/// Loads more pages of lists and counts their rows. False if none was left to count.
bool count_some_rows(const Task& task, const Leaves& leaves, std::span<OpenChunk* const> chunks,
                     const RowChoice& rows) {
  const ChunkSet& set = task.chunks;
  const RowSelection& all = set.selection;
  const ListedPages pages(task, chunks, [&](size_t i) {
    const StepGroup& group = set.group_of(i);
    // A round holds no more rows than the step will, however far into the group that starts.
    return chunks[i]->directory->to_count(std::min(all.end - group.first_row, group.rows),
                                          all.end - all.begin, chunks[i]->ahead);
  });
  if (pages.entries().empty()) return false;

  const std::vector<uint64_t> counts = pages.count_rows(leaves);
  for (size_t i = 0; i < counts.size(); ++i) {
    const ListedPages::Entry& entry = pages.entries()[i];
    OpenChunk& chunk = *chunks[entry.chunk];
    const ListedPage page =
        chunk.directory->set_rows(entry.page.number, static_cast<int64_t>(counts[i]));
    const int64_t first = set.group_of(entry.chunk).first_row;
    const int64_t end = first + page.end_row();
    if (end <= all.end && !rows.any(first + page.begin_row(), end)) chunk.pages.erase(page.number);
    chunk.ahead.held.release_before(page.end());
  }
  return true;
}

}  // namespace

PlacedChunks::PlacedChunks(Device& device, const ChunkSet& set, HostArray<ChunkRange> in_files)
    : input(set.inputs()),
      ranges(place_ranges(set, input, std::move(in_files))),
      fetch(device, input, ranges) {}

HostVector<Array> decode_arrived_chunks(const Task& task, const PlacedChunks& placed) {
  return decode_with_device_walk(task, placed, true);
}

HostVector<Array> decode_whole_chunks(const Task& task, PageDirectories* kept) {
  HostArray<ChunkRange> ranges = task.chunks.ranges();
  if (!gains_from_host_walk(task, ranges)) {
    return decode_with_device_walk(task, {task.device, task.chunks, std::move(ranges)}, false);
  }

  task.done.reordered = true;
  std::vector<OpenChunk> own(ranges.size());
  std::vector<OpenChunk*> chunks;
  chunks.reserve(own.size());
  for (OpenChunk& chunk : own) chunks.push_back(&chunk);
  open_chunks(task.chunks, chunks, false, kept);
  const ListedPages pages(task, chunks,
                          [&](size_t i) { return own[i].directory->all(own[i].ahead); });
  return pages.decode(Leaves(task.schema()), ListedPages::kWholeChunks);
}

HostVector<Array> decode_some_pages(const Task& task, std::span<OpenChunk* const> chunks,
                                    const RowChoice& rows) {
  const ChunkSet& set = task.chunks;
  const Leaves leaves(task.schema());
  while (leaves.any_lists && count_some_rows(task, leaves, chunks, rows)) {
  }

  const ListedPages pages(task, chunks, [&](size_t i) {
    const int64_t first = set.group_of(i).first_row;
    return chunks[i]->directory->choose(
        {set.selection.begin - first, std::min(set.selection.end - first, set.group_of(i).rows)},
        [&](int64_t begin, int64_t end) { return rows.any(first + begin, first + end); },
        leaves.leaves[set.leaf_of(i)].keeps_dictionary, chunks[i]->ahead);
  });
  HostVector<Array> columns = pages.decode(leaves, ListedPages::kSomePages);
  // Decoding has checked that the columns agree. An offset index may be wrong for them all.
  if (columns[0].length != rows.count())
    throw CorruptFileError(describe(Fault::kRowCount), set.location(0));
  return columns;
}

}  // namespace parquetry
