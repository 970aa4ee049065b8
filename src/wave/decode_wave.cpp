#include "wave/decode_wave.hpp"

#include "device/bundle.hpp"
#include "index/chain_walk.hpp"
#include "levels/level_passes.hpp"
#include "values/value_passes.hpp"
#include "wave/check_chunks.hpp"
#include "wave/demand_table.hpp"
#include "wave/least_size.hpp"
#include "wave/results.hpp"

namespace parquetry {
namespace {

size_t totals_size(const Leaves& leaves) {
  return TotalsLayout::tallies(leaves.leaves.size()) + leaves.levels.size();
}

class WaveDecoder {
 public:
  WaveDecoder(Device& device, const WaveRequest& request, const Report& report)
      : request_(request), report_(report), run_{device} {
    Wave& wave = run_.wave;
    Bundle bundle;
    const auto leaves = bundle.add(request.leaves.leaves);
    const auto levels = bundle.add(request.leaves.levels);
    bundle.upload(device);
    wave.leaves = run_.keep(bundle.on_device(leaves));
    wave.levels = bundle.on_device(levels).data();
    wave.chunks = request.pages.chunks.data();
    wave.leaf_count = static_cast<uint32_t>(request.leaves.leaves.size());
    wave.page_count = static_cast<uint32_t>(request.pages.pages.size());
    wave.selection = request.selection;
    wave.partial = request.partial;
    wave.faults = report.faults();
  }

  HostVector<Array> decode() && {
    const HostVector<uint64_t> totals = measure();
    Results results(run_.device, request_.schema, request_.leaves, totals);
    results.attach(run_.wave);
    DeviceArray<uint64_t> counters;
    if (request_.profile != nullptr && request_.profile->detailed) {
      counters = DeviceArray<uint64_t>::zeroed(run_.device, size_t{2} * kFamilies);
      run_.wave.page_counters = counters.data();
    }
    if (planes_ != 0) write_levels(run_);
    const ListSums extra_shares(&totals[TotalsLayout::kExtraShares]);
    decode_values(run_, extra_shares, totals[TotalsLayout::kHeadBytes]);
    if (request_.leaves.any_text) check_text(run_, extra_shares);
    if (request_.leaves.any_shared_levels) check_shared_levels(run_);
    // The host has time for this while the device works.
    run_.scratch.clear();
    report_.check();
    if (counters.size() != 0) {
      const std::vector<uint64_t> pages = counters.download(run_.device);
      for (uint32_t family = 0; family < kFamilies; ++family) {
        request_.profile->pages_by_prepass[family] += static_cast<int64_t>(pages[family]);
        request_.profile->pages_by_page[family] += static_cast<int64_t>(pages[kFamilies + family]);
      }
    }
    return std::move(results).finish();
  }

  std::vector<uint64_t> count_rows() && {
    const Wave& wave = run_.wave;
    DemandTable demands(run_.device, Demands::kRows, wave.page_count);
    open_pages(demands);
    tally_levels(demands);
    report_.check();
    HostVector<Page> pages(wave.page_count);
    HostVector<uint64_t> sums(demands.total(Demands::kTallies, Demands::kPlanes) + 1);
    run_.device.download(pages.data(), wave.pages, std::span(pages).size_bytes());
    run_.device.download(sums.data(), wave.all_tallies, std::span(sums).size_bytes());
    std::vector<uint64_t> rows;
    rows.reserve(pages.size());
    for (const Page& page : pages) {
      const uint64_t first = page.first_tally + (page.first_tile - page.leaf_first_tile);
      rows.push_back(sums[first + page.tiles()] - sums[first]);
    }
    return rows;
  }

 private:
  Tiling tally_levels(DemandTable& demands) {
    Wave& wave = run_.wave;
    const Tiling tiling{demands.cells(), request_.pages.first_pages.data(),
                        static_cast<uint32_t>(request_.pages.chunks.size() / wave.leaf_count)};
    wave.work = run_.allocate<WorkItem>(wave.tile_count);
    launch(run_.device, ListTiles{wave, tiling}, wave.page_count);
    index_streams(wave.streams, stream_roles(), demands);
    if (run_.lists.any(Decoder::kDeltaPrefixes)) index_suffixes();
    planes_ = demands.total(Demands::kPlanes, Demands::kPlanes + 1);
    count_levels(run_, request_.leaves, demands.total(Demands::kTallies, Demands::kPlanes),
                 planes_);
    return tiling;
  }

  /// Everything up to the sizes of the results.
  HostVector<uint64_t> measure() {
    const Wave& wave = run_.wave;
    const Leaves& leaves = request_.leaves;
    DemandTable demands(run_.device, Demands::kRows, wave.page_count);
    open_pages(demands);
    require_least_size(run_.device, request_);
    const Tiling tiling = tally_levels(demands);
    if (leaves.any_lists || leaves.any_shared_levels) {
      launch(run_.device, CheckChunks{wave, tiling}, request_.pages.chunks.size());
    }
    measure_values(run_);
    launch(run_.device, ReportTotals{wave, tiling, report_.numbers()},
           std::max(wave.leaf_count, kLists + 1));
    return report_.collect(totals_size(leaves));
  }

  void open_pages(DemandTable& demands) {
    Wave& wave = run_.wave;
    wave.pages = run_.allocate<Page>(wave.page_count);
    wave.streams = run_.allocate<PageStream>(size_t{stream_roles()} * wave.page_count);
    launch(run_.device,
           OpenPages{wave, request_.pages.pages.data(), request_.pages.decompressed.data(),
                     demands.cells(), stream_roles(), cut_policy(), request_.prepass_mask},
           wave.page_count);
    demands.sum(run_.device, report_);
    run_.lists = demands.lists();
    wave.tile_count = item_count(run_.lists.total());
  }

  void index_streams(PageStream* streams, uint32_t roles, const DemandTable& demands) {
    const ChainShares shares = demands.shares(roles);
    if (shares.segments == 0) return;
    Device& device = run_.device;
    const DeviceArray<uint64_t> tables(device, shares.chains + size_t{1});
    ChainWalk walk(device, StreamChains{streams}, shares,
                   demands.total(Demands::kTrailBlocks, Demands::kTiles), tables.data());
    uint64_t words = 0;
    device.download(&words, tables.data() + shares.chains, sizeof(words));
    walk.emit(device, {streams, run_.allocate<uint32_t>(words)});
  }

  void index_suffixes() {
    Wave& wave = run_.wave;
    wave.suffix_streams = run_.allocate<PageStream>(wave.page_count);
    DemandTable demands(run_.device, Demands::kTiles, wave.page_count);
    launch(run_.device, OpenSuffixes{wave, demands.cells(), cut_policy()}, wave.page_count);
    demands.sum(run_.device, report_);
    index_streams(wave.suffix_streams, 1, demands);
  }

  [[nodiscard]] uint32_t stream_roles() const {
    return request_.leaves.any_lists ? 3 : request_.leaves.any_levels ? 2 : 1;
  }

  /// Cutting a stream means more work, so a CPU cuts only what its threads would wait for.
  [[nodiscard]] CutPolicy cut_policy() const {
    constexpr uint32_t kLeastSize = 32;
    constexpr uint32_t kMostHops = 1024;
    constexpr uint64_t kCpuSegments = 128;
    constexpr uint64_t kBytesPerHop = 3 << 20;
    const uint64_t bytes = request_.pages.bytes;
    if (run_.device.id().is_gpu() || kGpuForms) {
      // Levels take few bytes, but have many hops.
      const uint64_t work = std::max(bytes, request_.pages.entries * (stream_roles() - 1) / 2);
      return {kLeastSize,
              static_cast<uint32_t>(std::min<uint64_t>(work / kBytesPerHop, kMostHops))};
    }
    return {static_cast<uint32_t>(std::clamp<uint64_t>(bytes / kCpuSegments, kLeastSize, 1 << 26)),
            kMostHops};
  }

  const WaveRequest& request_;
  const Report& report_;
  WaveRun run_;
  uint64_t planes_ = 0;
};

}  // namespace

size_t report_size(const Leaves& leaves) {
  return std::max<size_t>(Demands::kRows + 1, totals_size(leaves));
}

HostVector<Array> decode_wave(Device& device, const WaveRequest& request, const Report& report) {
  if (request.leaves.leaves.empty()) return {};
  return WaveDecoder(device, request, report).decode();
}

std::vector<uint64_t> count_page_rows(Device& device, const WaveRequest& request,
                                      const Report& report) {
  return WaveDecoder(device, request, report).count_rows();
}

}  // namespace parquetry
