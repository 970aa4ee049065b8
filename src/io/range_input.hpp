// A RangeSource as an Input. Each request costs a round trip, so its bytes come in blocks, which
// all readers share for as long as anyone holds them.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "io/input.hpp"
#include "io/range_client.hpp"

namespace parquetry {

class RangeInput;

/// The bytes of one request. Whoever needs them first makes it. Its input must outlive it.
class RangeBlock {
 public:
  RangeBlock(const RangeInput& input, ByteRange range, HostArray<uint8_t> bytes = {})
      : input_(input), range_(range), bytes_(std::move(bytes)) {}

  [[nodiscard]] const RangeInput& input() const { return input_; }
  [[nodiscard]] ByteRange range() const { return range_; }
  [[nodiscard]] bool is_loaded();
  /// Its bytes. Any thread may call it. After a failure, the next call tries again.
  const uint8_t* load();
  /// For its only holder: passes its bytes on as they come, if the source can, and keeps none.
  void stream(const TakeBytes& take);

 private:
  const RangeInput& input_;
  ByteRange range_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool loading_ = false;
  HostArray<uint8_t> bytes_;
};

using RangeBlocks = std::vector<std::shared_ptr<RangeBlock>>;

/// The most requests at once that any of their sources allows.
size_t concurrency_of(const RangeBlocks& blocks);
/// Loads them side by side.
void load_blocks(RangeBlocks blocks);

/// All that is asked for at one time, of any number of files.
struct RoundSize {
  size_t bytes = 0;
  size_t ranges = 0;

  void add(ByteRange range) {
    bytes += range.size();
    ++ranges;
  }
};

class RangeInput final : public Input {
 public:
  /// It is one of so many `files`, which share the memory for what small reads bring.
  explicit RangeInput(RangeSource source, size_t files = 1);

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] int64_t size() const override { return size_; }
  [[nodiscard]] const uint8_t* in_place(DeviceId /*device*/) const override { return nullptr; }
  [[nodiscard]] bool is_remote() const override { return true; }
  /// For footers and indexes: it also fetches, and keeps, the bytes around those that nobody holds.
  void read(int64_t offset, std::span<uint8_t> target) const override;

  /// It lets go of what the footer's read brought beyond its share.
  void close_between_reads() override { keep({}); }

  [[nodiscard]] size_t concurrency() const { return source_.concurrency; }
  /// The blocks, in order, that have these ranges' bytes. It makes no request. `round` is given if
  /// the ranges are only a part of it.
  [[nodiscard]] RangeBlocks cover(std::vector<ByteRange> ranges, RoundSize round = {}) const;
  /// Fetches and keeps what read() would for each of these, at once.
  RangeBlocks read_ahead(std::vector<ByteRange> ranges) const;  // NOLINT(*-use-nodiscard)

 private:
  friend RangeBlock;

  void open(size_t files);
  /// Makes requests until all has come. read(offset, size) is one, and gives the number of bytes.
  void request(ByteRange range, const std::function<size_t(int64_t, size_t)>& read) const;
  /// These three need the mutex.
  [[nodiscard]] std::shared_ptr<RangeBlock> first_ending_after(int64_t offset) const;
  [[nodiscard]] bool is_held(ByteRange range) const;
  void add_blocks(ByteRange range, RoundSize round, RangeBlocks& blocks) const;
  [[nodiscard]] int64_t longest_gap(ByteRange next, RoundSize round) const;
  [[nodiscard]] ByteRange surroundings(ByteRange range) const;
  void keep(const RangeBlocks& blocks) const;

  RangeSource source_;
  /// Null if the source is the caller's own.
  RangeClient* client_ = nullptr;
  std::string name_;
  int64_t size_ = 0;
  /// How many are worth spreading a long range over.
  size_t connections_ = 1;
  size_t most_kept_bytes_;

  mutable std::mutex mutex_;
  /// By their ends. Those that are held don't overlap.
  mutable std::map<int64_t, std::weak_ptr<RangeBlock>> blocks_;
  /// What the latest small reads brought.
  mutable std::deque<std::shared_ptr<RangeBlock>> kept_;
  mutable size_t kept_bytes_ = 0;
  mutable int requests_ = 0;
  mutable std::condition_variable request_ended_;
};

/// Null for a local input.
inline const RangeInput* as_remote(const Input& input) {
  return dynamic_cast<const RangeInput*>(&input);
}

}  // namespace parquetry
