#include "io/range_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "base/waiting.hpp"
#include "format/footer.hpp"
#include "io/read_footer.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

/// For one file. All files of a read may keep four times as much.
constexpr size_t kMostKeptBytes = size_t{64} << 20;

/// Calls one of the source's functions.
template <class Call>
auto ask(const std::string& file, const std::string& place, const Call& call) {
  throw_if_cancelled();
  try {
    return call();
  } catch (const DeviceError&) {
    throw;  // from the upload of a reply
  } catch (const std::exception& error) {
    std::throw_with_nested(SourceError(place + error.what(), {file}));
  }
}

/// Calls `leave` when it ends.
template <class Leave>
auto on_leaving(Leave leave) {
  const auto call = [leave](const void* /*unused*/) { leave(); };
  return std::unique_ptr<const void, decltype(call)>(&kMostKeptBytes, call);
}

}  // namespace

bool RangeBlock::is_loaded() {
  const std::scoped_lock lock(mutex_);
  return bytes_.size() != 0;
}

const uint8_t* RangeBlock::load() {
  if (!is_loaded()) before_waiting();
  std::unique_lock lock(mutex_);
  wait_until(changed_, lock, [&] { return !loading_; });
  if (bytes_.size() != 0) return bytes_.data();
  loading_ = true;
  lock.unlock();
  const auto loader = on_leaving([&] {
    if (!lock) lock.lock();
    loading_ = false;
    changed_.notify_all();
  });
  HostArray<uint8_t> bytes(range_.size());
  input_.request(range_, [&](int64_t offset, size_t size) {
    return input_.source_.read(offset, {&bytes[offset - range_.begin], size});
  });
  lock.lock();
  bytes_ = std::move(bytes);
  return bytes_.data();
}

void RangeBlock::stream(const TakeBytes& take) {
  if (input_.client_ == nullptr || is_loaded()) return take({load(), range_.size()});
  before_waiting();
  input_.request(range_, [&](int64_t offset, size_t size) {
    return input_.client_->stream(offset, size, take);
  });
}

size_t concurrency_of(const RangeBlocks& blocks) {
  size_t most = 1;
  for (const auto& block : blocks) most = std::max(most, block->input().concurrency());
  return most;
}

void load_blocks(RangeBlocks blocks) {
  std::erase_if(blocks, [](const auto& block) { return block->is_loaded(); });
  side_by_side(blocks.size(), concurrency_of(blocks), [&](size_t block) { blocks[block]->load(); });
}

RangeInput::RangeInput(RangeSource source, size_t files)
    : source_(std::move(source)),
      name_(source_.name),
      most_kept_bytes_(std::min(kMostKeptBytes, 4 * kMostKeptBytes / files)) {
  if (!source_.size || !source_.read) {
    throw std::invalid_argument(printable(name_) + ": a RangeSource needs both size and read");
  }
  if (source_.concurrency <= 0 || source_.request_bytes <= 0 || source_.gap_bytes < 0) {
    throw std::invalid_argument(
        printable(name_) +
        ": concurrency and request_bytes must be above 0, and gap_bytes not below");
  }
  before_waiting();
  open(files);
}

void RangeInput::open(size_t files) {
  const auto* read = source_.read.target<ReadByClient>();
  if (read != nullptr) client_ = read->client.get();
  // These take a twentieth of a round trip, and hold most footers and page indexes.
  const int64_t tail_bytes = (files == 1 ? 4 : 2) * kTailSize;
  const RangeClient::Opened opened = ask(name_, "", [&] {
    return client_ != nullptr ? client_->open(tail_bytes) : RangeClient::Opened{source_.size()};
  });
  size_ = opened.size;
  if (size_ < 0) throw SourceError(fmt::format("its size is given as {}", size_), {name_});
  // A near server sends gigabytes a second on each connection, and more of them only cost time.
  constexpr size_t kEnoughWhenNear = 16;
  const bool is_near = opened.latency && *opened.latency < std::chrono::milliseconds(3);
  connections_ = is_near ? std::min(kEnoughWhenNear, concurrency()) : concurrency();
  if (opened.bytes.empty()) return;
  HostArray<uint8_t> bytes(opened.bytes.size());
  std::memcpy(bytes.data(), opened.bytes.data(), bytes.size());
  const ByteRange range{opened.offset, opened.offset + std::ssize(bytes)};
  blocks_[range.end] =
      kept_.emplace_back(std::make_shared<RangeBlock>(*this, range, std::move(bytes)));
  kept_bytes_ = range.size();
}

void RangeInput::request(ByteRange range,
                         const std::function<size_t(int64_t, size_t)>& read) const {
  std::unique_lock lock(mutex_);
  wait_until(request_ended_, lock, [&] { return requests_ < source_.concurrency; });
  ++requests_;
  lock.unlock();
  const auto turn = on_leaving([&] {
    lock.lock();
    --requests_;
    request_ended_.notify_one();
  });
  while (range.begin < range.end) {
    const auto place = fmt::format("bytes {}-{}: ", range.begin, range.end - 1);
    const size_t got = ask(name_, place, [&] { return read(range.begin, range.size()); });
    if (got == 0 || got > range.size()) {
      throw SourceError(fmt::format("{}the reply has {} bytes", place, got), {name_});
    }
    range.begin += static_cast<int64_t>(got);
  }
}

void RangeInput::read(int64_t offset, std::span<uint8_t> target) const {
  check_range(*this, offset, target.size());
  if (target.empty()) return;
  const ByteRange wanted{offset, offset + std::ssize(target)};
  for (const auto& block : read_ahead({wanted})) {
    const ByteRange has = block->range();
    const int64_t begin = std::max(has.begin, wanted.begin);
    const int64_t end = std::min(has.end, wanted.end);
    if (begin >= end) continue;
    std::copy_n(block->load() + (begin - has.begin), end - begin, &target[begin - offset]);
  }
}

RangeBlocks RangeInput::read_ahead(std::vector<ByteRange> ranges) const {
  for (ByteRange& range : ranges) range = surroundings(range);
  RangeBlocks blocks = cover(std::move(ranges));
  if (std::ranges::all_of(blocks, &RangeBlock::is_loaded)) return blocks;
  load_blocks(blocks);
  keep(blocks);
  return blocks;
}

/// Counted from the end, so that the first read of a footer is one such piece.
ByteRange RangeInput::surroundings(ByteRange range) const {
  const std::scoped_lock lock(mutex_);
  if (is_held(range)) return range;
  const int64_t short_of_piece = (kTailSize - (size_ - range.begin) % kTailSize) % kTailSize;
  return {std::max<int64_t>(range.begin - short_of_piece, 0),
          range.end + (size_ - range.end) % kTailSize};
}

void RangeInput::keep(const RangeBlocks& blocks) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& block : blocks) {
    if (block->range().size() > most_kept_bytes_ || std::ranges::count(kept_, block) != 0) continue;
    kept_.push_back(block);
    kept_bytes_ += block->range().size();
  }
  for (; kept_bytes_ > most_kept_bytes_; kept_.pop_front()) {
    kept_bytes_ -= kept_.front()->range().size();
  }
}

std::shared_ptr<RangeBlock> RangeInput::first_ending_after(int64_t offset) const {
  for (auto next = blocks_.upper_bound(offset); next != blocks_.end(); next = blocks_.erase(next)) {
    if (std::shared_ptr<RangeBlock> block = next->second.lock()) return block;
  }
  return nullptr;
}

bool RangeInput::is_held(ByteRange range) const {
  while (range.begin < range.end) {
    const std::shared_ptr<RangeBlock> block = first_ending_after(range.begin);
    if (block == nullptr || block->range().begin > range.begin) return false;
    range.begin = block->range().end;
  }
  return true;
}

/// Of even size. The library's client spreads a round over its connections, and rather leaves
/// some idle than has a few requests wait for a second turn.
void RangeInput::add_blocks(ByteRange range, RoundSize round, RangeBlocks& blocks) const {
  // A store sends this in half its latency. Shorter requests gain less than their number costs.
  constexpr size_t kLeastShare = 1536 << 10;
  const size_t share = std::max(divide_up(round.bytes + 1, connections_ + 1), kLeastShare);
  size_t count = divide_up<size_t>(range.size(), source_.request_bytes);
  if (client_ != nullptr) count = std::max(count, range.size() / share);
  for (; count != 0; --count) {
    const int64_t end = range.begin + static_cast<int64_t>(divide_up(range.size(), count));
    blocks_[end] =
        blocks.emplace_back(std::make_shared<RangeBlock>(*this, ByteRange{range.begin, end}));
    range.begin = end;
  }
}

/// While each range can have a connection, joining them spares no round trip.
int64_t RangeInput::longest_gap(ByteRange next, RoundSize round) const {
  if (client_ == nullptr || round.ranges > concurrency()) return source_.gap_bytes;
  return std::min(source_.gap_bytes, (next.end - next.begin) / 10);
}

RangeBlocks RangeInput::cover(std::vector<ByteRange> ranges, RoundSize round) const {
  if (round.ranges == 0) {
    for (const ByteRange& range : ranges) round.add(range);
  }
  std::ranges::sort(ranges, {}, &ByteRange::begin);
  RangeBlocks blocks;
  const std::scoped_lock lock(mutex_);
  // The latest bytes that no block has. Those before its end are seen to.
  ByteRange missing;
  for (const ByteRange& range : ranges) {
    check_range(*this, range.begin, range.size());
    for (int64_t at = 0; (at = std::max(range.begin, missing.end)) < range.end;) {
      const std::shared_ptr<RangeBlock> held = first_ending_after(at);
      const int64_t held_from = held != nullptr ? held->range().begin : range.end;
      const std::shared_ptr<RangeBlock> between = first_ending_after(missing.end);
      if (held_from <= at || between != held || missing.size() == 0 ||
          at - missing.end > longest_gap(range, round)) {
        add_blocks(missing, round, blocks);
        missing.begin = at;
      }
      missing.end = std::min(held_from, range.end);
      if (held_from > at) continue;
      blocks.push_back(held);
      missing = {held->range().end, held->range().end};
    }
  }
  add_blocks(missing, round, blocks);
  return blocks;
}

}  // namespace parquetry
