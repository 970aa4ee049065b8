#include "io/remote_fetch.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

#include "base/waiting.hpp"
#include "device/gpu.hpp"
#include "device/slices.hpp"
#include "device/thread_upload.hpp"
#include "io/range_input.hpp"

namespace parquetry {
namespace {

/// Bytes of one file, and where they go.
struct Piece {
  ByteRange range;
  uint8_t* target = nullptr;
  size_t copy = 0;
};

struct FilePieces {
  const Input* file = nullptr;
  std::vector<Piece> pieces;
};

/// A block, and the parts of pieces that lie in it, in the order of their starts.
struct Load {
  std::shared_ptr<RangeBlock> block;
  std::vector<Piece> pieces;
  size_t first_copy = SIZE_MAX;
};

/// In the order of first sight. A file comes again if its row groups are read out of order.
std::vector<FilePieces> by_file(std::span<const RemoteCopy> copies) {
  std::vector<FilePieces> files;
  std::map<const Input*, size_t> places;
  for (size_t copy = 0; copy < copies.size(); ++copy) {
    const auto& [input, extents, memory] = copies[copy];
    for (const Fetch::Extent& extent : extents) {
      for (size_t done = 0; done < extent.size;) {
        const auto [file, offset] = input.locate(extent.offset + static_cast<int64_t>(done));
        const int64_t size = std::min<int64_t>(extent.size - done, file->size() - offset);
        const auto [place, is_new] = places.try_emplace(file, files.size());
        if (is_new) files.push_back({file});
        files[place->second].pieces.push_back(
            {{offset, offset + size}, memory + extent.place + done, copy});
        done += size;
      }
    }
  }
  for (FilePieces& file : files)
    std::ranges::sort(file.pieces, {}, [](const Piece& piece) { return piece.range.begin; });
  return files;
}

void add_loads(const RangeInput& file, std::span<const Piece> pieces, RoundSize round,
               std::vector<Load>& loads) {
  std::vector<ByteRange> ranges;
  for (const Piece& piece : pieces) ranges.push_back(piece.range);
  const auto first = std::ssize(loads);
  for (auto& block : file.cover(std::move(ranges), round)) loads.push_back({std::move(block)});
  for (const auto& [range, target, copy] : pieces) {
    auto load = std::ranges::upper_bound(loads.begin() + first, loads.end(), range.begin, {},
                                         [](const Load& one) { return one.block->range().end; });
    for (int64_t at = range.begin; at < range.end; ++load) {
      const int64_t end = std::min(range.end, load->block->range().end);
      load->pieces.push_back({{at, end}, target + (at - range.begin), copy});
      load->first_copy = std::min(load->first_copy, copy);
      at = end;
    }
  }
}

/// The loads that need a request, in the order of their copies. The others are left in `held`.
std::vector<Load> plan_loads(std::span<const FilePieces> files, std::vector<Load>& held) {
  RoundSize round;
  for (const auto& [file, pieces] : files) {
    if (!file->is_remote()) continue;
    for (const Piece& piece : pieces) round.add(piece.range);
  }
  std::vector<Load> all;
  for (const auto& [file, pieces] : files) {
    if (const RangeInput* remote = as_remote(*file)) add_loads(*remote, pieces, round, all);
  }
  std::vector<Load> missing;
  for (Load& load : all) (load.block->is_loaded() ? held : missing).push_back(std::move(load));
  std::ranges::stable_sort(missing, {}, &Load::first_copy);
  return missing;
}

/// What the host has already goes up as a local file does.
void upload_at_hand(Device& device, std::span<const FilePieces> files, std::span<const Load> held) {
  std::vector<StagingSlice> slices;
  std::vector<Input::Place> origins;
  const auto add = [&](const Input& file, std::span<const Piece> pieces) {
    for (const Piece& piece : pieces) {
      for (const StagingSlice& slice : cut_into_slices(piece.target, piece.range.size())) {
        slices.push_back(slice);
        origins.push_back({&file, piece.range.begin + (slice.target - piece.target)});
      }
    }
  };
  for (const auto& [file, pieces] : files) {
    if (!file->is_remote()) add(*file, pieces);
  }
  for (const Load& load : held) add(load.block->input(), load.pieces);
  if (slices.empty()) return;
  device.upload_slices(slices, [&](size_t index, uint8_t* bytes) {
    origins[index].file->read(origins[index].offset, {bytes, slices[index].size});
  });
}

void carry(const Load& load, ThreadUpload upload) {
  std::span<const Piece> left = load.pieces;
  int64_t at = load.block->range().begin;
  const auto take = [&](std::span<const uint8_t> bytes) {
    const int64_t reached = at + std::ssize(bytes);
    while (!left.empty() && left.front().range.end <= at) left = left.subspan(1);
    for (const auto& [range, target, copy] : left) {
      if (range.begin >= reached) break;
      const int64_t begin = std::max(range.begin, at);
      const int64_t end = std::min(range.end, reached);
      if (begin < end)
        upload.add(target + (begin - range.begin), bytes.subspan(begin - at, end - begin));
    }
    at = reached;
  };
  if (load.block.use_count() == 1) {
    load.block->stream(take);
  } else {
    take({load.block->load(), load.block->range().size()});
  }
  upload.flush();
}

}  // namespace

void fetch_remote(Device& device, std::span<const RemoteCopy> copies,
                  const std::function<void(size_t)>& use) {
  const std::vector<FilePieces> files = by_file(copies);
  std::vector<Load> held;
  std::vector<Load> loads = plan_loads(files, held);
  upload_at_hand(device, files, held);
  held.clear();
  // The replies go up on another stream, and queued work may still use their memory.
  device.wait();

  size_t threads = 1;
  std::vector<std::atomic<size_t>> missing(copies.size());
  for (const Load& load : loads) {
    threads = std::max(threads, load.block->input().concurrency());
    for (const Piece& piece : load.pieces) ++missing[piece.copy];
  }
  const auto use_all = [&](std::span<const size_t> arrived) {
    if (use && !arrived.empty()) for_long_items(arrived.size(), [&](size_t i) { use(arrived[i]); });
  };
  std::vector<size_t> at_hand;
  for (size_t copy = 0; copy < copies.size(); ++copy) {
    if (missing[copy] == 0) at_hand.push_back(copy);
  }

  const DeviceId id = device.id();
  const std::shared_ptr<CUstream_st> stream = id.is_gpu() ? borrow_stream(id) : nullptr;
  side_by_side(loads.size(), threads, [&](size_t index) {
    const Load load = std::move(loads[index]);
    carry(load, {id, stream.get()});
    std::vector<size_t> arrived;
    for (const Piece& piece : load.pieces) {
      if (--missing[piece.copy] == 0) arrived.push_back(piece.copy);
    }
    use_all(arrived);
  });
  use_all(at_hand);
}

}  // namespace parquetry
