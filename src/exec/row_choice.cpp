#include "exec/row_choice.hpp"

#include <algorithm>
#include <array>

#include "device/bundle.hpp"
#include "device/launch.hpp"
#include "exec/kernels.hpp"

namespace parquetry {
namespace {

constexpr int64_t kBlockRows = MakeMask::kBlockRows;

/// The part of the caller's mask that the ranges need. They then count from its start.
DeviceArray<uint32_t> upload_part(Device& device, const RowMask& given,
                                  std::span<StepRange> ranges) {
  const int64_t first = ranges.front().first_masked / 8;
  const StepRange& last = ranges.back();
  const int64_t size = divide_up<int64_t>(last.first_masked + last.end - last.begin, 8) - first;
  auto words = DeviceArray<uint32_t>::zeroed(device, size / 4 + 2);
  device.upload(words.data(), given.bits.data() + first, size);
  for (StepRange& range : ranges) range.first_masked -= first * 8;
  return words;
}

}  // namespace

RowChoice::RowChoice(Device& device, std::span<const StepRange> ranges, const uint32_t* matches,
                     const RowMask* given, const uint32_t* deleted)
    : ranges_(ranges), selection_{ranges.front().begin, ranges.back().end} {
  const int64_t span = selection_.end - selection_.begin;
  for (const StepRange& range : ranges) count_ += range.end - range.begin;
  const bool has_mask = matches != nullptr || given != nullptr || deleted != nullptr;
  if (count_ == span && !has_mask) return;

  std::vector<StepRange> own(ranges.begin(), ranges.end());
  const auto part = given != nullptr ? upload_part(device, *given, own) : DeviceArray<uint32_t>();
  const DeviceArray<StepRange> on_device(device, own);
  const size_t blocks = divide_up(selection_.end + 32, kBlockRows);
  const DeviceArray<uint32_t> counts(device, blocks);
  mask_ = DeviceArray<uint32_t>(device, blocks * lanes::kCount);
  launch(device,
         MakeMask{on_device.data(), item_count(own.size()), matches, part.data(), deleted,
                  mask_.data(), counts.data()},
         blocks);
  selection_.mask = mask_.data();
  if (!has_mask) return;

  before_.reserve(blocks + 1);
  before_.push_back(0);
  for (const uint32_t count : counts.download_table(device)) {
    before_.push_back(before_.back() + count);
  }
  count_ = before_.back();
  if (count_ == span) selection_.mask = nullptr;
}

bool RowChoice::any(int64_t begin, int64_t end) const {
  begin = std::max(begin, selection_.begin);
  end = std::min(end, selection_.end);
  if (begin >= end || selection_.mask == nullptr) return begin < end;
  if (before_.empty())
    return std::ranges::upper_bound(ranges_, begin, {}, &StepRange::end)->begin < end;
  if (before_[begin / kBlockRows] == before_[divide_up(end, kBlockRows)]) return false;
  if (words_.size() == 0) return true;
  for (int64_t row = begin; row < end; row = (row | 31) + 1) {
    const auto left = static_cast<uint32_t>(std::min<int64_t>(end - row, 32));
    if ((words_[row / 32] >> row % 32 & low_bits(left)) != 0) return true;
  }
  return false;
}

void RowChoice::download_mask(Device& device) {
  if (selection_.mask != nullptr && !before_.empty()) words_ = mask_.download_table(device);
}

void RowChoice::keep_first(Device& device, int64_t count) {
  if (count >= count_) return;
  // The first row to leave out is the chosen one that has `count` before it.
  const int64_t block = std::ranges::upper_bound(before_, count) - before_.begin() - 1;
  std::array<uint32_t, lanes::kCount> words{};
  device.download(words.data(), mask_.data() + block * lanes::kCount, sizeof(words));
  int64_t row = 0;
  for (int64_t seen = before_[block]; (seen += words[row / 32] >> row % 32 & 1) <= count;) ++row;
  selection_.end = block * kBlockRows + row;
  count_ = count;
}

DeviceArray<uint64_t> RowChoice::among_tested(Device& device) const {
  Bundle bundle;
  const auto ranges = bundle.add(ranges_);
  const auto before = bundle.add(before_);
  bundle.upload(device);
  DeviceArray<uint64_t> rows(device, count_);
  launch(device,
         ListChosenRows{bundle.on_device(ranges).data(), item_count(ranges_.size()), mask_.data(),
                        bundle.on_device(before).data(), count_, rows.data()},
         before_.size() - 1);
  return rows;
}

}  // namespace parquetry
