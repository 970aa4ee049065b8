// Launches the stages of chain.hpp.
#pragma once

#include "device/launch.hpp"
#include "index/chain.hpp"

namespace parquetry {

template <class Chains>
class ChainWalk {
 public:
  /// Queues the counting. `tables` has room for a value more than there are chains; it gets the
  /// place of each chain's table, and last the size of all.
  ChainWalk(Device& device, const Chains& chains, uint32_t count, const uint64_t* first_segment,
            uint64_t segments, uint64_t* tables)
      : segments_(device, segments), work_{chains, count, first_segment, tables, segments_.data()} {
    launch(device, GuessAnchors<Chains>{work_}, segments);
    launch(device, WalkSegments<Chains>{work_}, segments);
    launch(device, StitchSegments<Chains>{work_}, count + uint64_t{1});
    device.exclusive_sum(tables, count + size_t{1});
  }

  /// Queues writing the tables, for which `chains` now has memory.
  void emit(Device& device, const Chains& chains) {
    work_.chains = chains;
    launch(device, EmitItems<Chains>{work_}, segments_.size());
  }

 private:
  DeviceArray<Segment<typename Chains::Position>> segments_;
  ChainWork<Chains> work_;
};

}  // namespace parquetry
