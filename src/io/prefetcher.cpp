#include "io/prefetcher.hpp"

#include <algorithm>

#include "base/cancellation.hpp"

namespace parquetry {

void Prefetcher::hold(const Input& file, std::vector<ByteRange> ranges, RoundSize round) {
  if (const RangeInput* remote = as_remote(file.stored())) {
    std::ranges::move(remote->cover(std::move(ranges), round), std::back_inserter(blocks_));
  }
}

void Prefetcher::load() const { load_blocks(blocks_); }

void Prefetcher::load_in_background() {
  loader_ = std::jthread([blocks = blocks_](const std::stop_token& stop) {
    const auto check = [&] {
      if (stop.stop_requested()) throw Cancelled{};
    };
    try {
      with_cancellation(check, [&] { load_blocks(blocks); });
    } catch (...) {  // NOLINT(bugprone-empty-catch): the read that needs the block meets it again
    }
  });
}

void Prefetcher::keep_ahead(const Input& file, int64_t needed, ByteRange ahead) {
  if (!file.is_remote() || needed <= reached_) return;
  hold(file, {{std::max(reached_, ahead.begin), ahead.end}});
  reached_ = ahead.end;
  load();
}

void Prefetcher::release_before(int64_t offset) {
  std::erase_if(blocks_, [&](const auto& block) { return block->range().end <= offset; });
}

}  // namespace parquetry
