// The executor's unit of work: some columns of a step, from the file's bytes to arrays, on one
// thread and one stream.
#pragma once

#include "column/array.hpp"
#include "exec/page_cache.hpp"
#include "exec/row_choice.hpp"
#include "io/fetch.hpp"
#include "io/joined_input.hpp"

namespace parquetry {

struct WorkDone {
  /// Of pages: the bytes that were fetched or read in place, and that came out of decompression.
  size_t read = 0;
  size_t decompressed = 0;
  /// Work left its plain order, so that of several faults another may have been met first.
  bool reordered = false;
};

struct Task {
  Device& device;
  ChunkSet chunks;
  /// The chunks' fields. It is first called when the host would otherwise wait.
  std::function<const Schema&()> schema;
  WorkDone& done;
  /// Roughly, the bytes whose decompression starts together while later ones arrive. With 0, all
  /// wait for the last.
  size_t overlap_bytes = 0;
};

/// Whole chunks, and their room on a device. It reads nothing.
struct PlacedChunks {
  PlacedChunks(Device& device, const ChunkSet& set, HostArray<ChunkRange> in_files);
  PlacedChunks(const PlacedChunks&) = delete;
  PlacedChunks& operator=(const PlacedChunks&) = delete;

  JoinedInput input;
  /// In that input.
  HostArray<ChunkRange> ranges;
  Fetch fetch;
};

/// These give an array for each field, on which work may still be queued.

/// From whole chunks. The device finds their pages, unless the host's list lets work start sooner.
HostVector<Array> decode_whole_chunks(const Task& task, PageDirectories* kept);

/// From whole chunks that have arrived.
HostVector<Array> decode_arrived_chunks(const Task& task, const PlacedChunks& placed);

/// From only the pages that hold one of the `rows`. `chunks` are open, and keep those pages.
HostVector<Array> decode_some_pages(const Task& task, std::span<OpenChunk* const> chunks,
                                    const RowChoice& rows);

}  // namespace parquetry
