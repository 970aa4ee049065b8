// Keeps parts of remote files in host memory, so that whoever reads them makes no request. For a
// local file it does nothing.
#pragma once

#include <thread>

#include "io/range_input.hpp"

namespace parquetry {

class Prefetcher {
 public:
  /// Holds these bytes from the time that anyone fetches them. It makes no request.
  void hold(const Input& file, std::vector<ByteRange> ranges, RoundSize round = {});

  /// Fetches all that is held, and waits.
  void load() const;
  /// The same on a thread of its own, until the Prefetcher ends. Nothing more may be held. A
  /// failure is left for the read that needs those bytes.
  void load_in_background();

  /// For a reader that goes through one file: holds and fetches the rest of `ahead`, unless it has
  /// got as far as `needed`.
  void keep_ahead(const Input& file, int64_t needed, ByteRange ahead);
  void release_before(int64_t offset);

 private:
  RangeBlocks blocks_;
  /// How far keep_ahead() has got.
  int64_t reached_ = 0;
  std::jthread loader_;
};

}  // namespace parquetry
